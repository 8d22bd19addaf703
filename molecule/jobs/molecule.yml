---
# The command ringup with real training programs, on PyTorch without Horovod.
ansible:
  playbooks:
    destroy: destroy.yml
scenario:
  test_sequence: [destroy, create, prepare, verify, destroy]
