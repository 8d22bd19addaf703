---
cluster:
  vars:
    ringup_lab_volumes: ["molecule-shared:/srv/shared"]
    ringup_user: alice
    ringup_users: [bob]
    ringup_frameworks: [pytorch]
    ringup_horovod: false
    ringup_example_data: false
    ringup_max_bytes: 1048576
