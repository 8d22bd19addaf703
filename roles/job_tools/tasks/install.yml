---
- name: Install rsync and the compilers
  ringup.cluster.packages:
    component: job_tools
  become: true
  tags: [packages]
