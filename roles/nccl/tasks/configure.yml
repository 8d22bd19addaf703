---
- name: Write the NCCL settings
  ringup.cluster.config_files:
    component: nccl_conf
  become: true
