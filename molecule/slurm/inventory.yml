---
cluster:
  vars:
    ringup_slurm: true
    ringup_user: alice
    ringup_example_data: false
    ringup_max_bytes: 1048576
    # Six ranks share two cores.
    ringup_timeout: 180
    ringup_cuda_toolkit: false
    ringup_accept_minutes: 0.15
    ringup_lab_volumes:
      - /var/tmp/ringup-molecule-gpus/{{ inventory_hostname }}/pci:/sys/bus/pci/devices
      - /var/tmp/ringup-molecule-gpus/{{ inventory_hostname }}/module:/sys/module
