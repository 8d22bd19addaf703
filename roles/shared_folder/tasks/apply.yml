---
- name: Write the files
  ringup.cluster.config_files:
    component: shared_folder
  become: true
