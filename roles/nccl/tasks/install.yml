---
- name: Install the verbs libraries
  ringup.cluster.packages:
    component: gpu
  become: true
  tags: [packages]

- name: Install one NCCL that every node is offered
  when: _ringup_gpu is not none and _ringup_gpu.source is not none
  become: true
  tags: [packages]
  block:
    - name: List NCCL's packages
      ringup.cluster.nccl:
        step: list_packages

    - name: List NCCL's wheels, if no package fits
      ringup.cluster.nccl:
        step: list_wheels

    - name: Install NCCL
      ringup.cluster.nccl:
        step: install
