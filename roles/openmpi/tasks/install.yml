---
- name: Install Open MPI
  ringup.cluster.packages:
    component: mpi
  become: true
  tags: [packages]
