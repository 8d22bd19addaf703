---
cluster:
  vars:
    ringup_lab_vm: true
    ringup_lab_subnet: 10.213.8.0/22
    ringup_max_bytes: 1048576
    ringup_deadline_factor: 6
    ringup_timeout: 360
    ansible_timeout: 60
    ringup_slurm: true
    ringup_shared_folder: /data/shared
    ringup_example_data: false
