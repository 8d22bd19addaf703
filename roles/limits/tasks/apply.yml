---
- name: Write the job users' limits
  ringup.cluster.config_files:
    component: limits
  become: true
