---
# The passive checks and `accept`, against stand-ins for the GPUs, nvidia-smi, CUDA, cuBLAS, NCCL and DCGM.
ansible:
  playbooks:
    create: ../shared/create_with_gpus.yml
    destroy: ../shared/destroy_with_gpus.yml
scenario:
  test_sequence: [destroy, create, converge, verify, destroy]
