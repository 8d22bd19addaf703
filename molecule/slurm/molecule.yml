---
# Real Slurm daemons on Debian 12: ours, and then one that is set up by hand. The GPUs are stand-ins.
ansible:
  playbooks:
    create: ../shared/create_with_gpus.yml
    destroy: ../shared/destroy_with_gpus.yml
scenario:
  test_sequence: [destroy, create, verify, destroy]
