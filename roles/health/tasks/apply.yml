---
- name: Write the files
  ringup.cluster.config_files:
    component: health
  become: true
