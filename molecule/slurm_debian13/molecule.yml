---
# The tests of the scenario slurm, with Debian 13's Slurm and Open MPI 5.
ansible:
  playbooks:
    create: ../shared/create_with_gpus.yml
    destroy: ../shared/destroy_with_gpus.yml
verifier:
  name: testinfra
  directory: ../slurm/tests
scenario:
  test_sequence: [destroy, create, verify, destroy]
