---
- name: Install
  ansible.builtin.import_tasks: install.yml

- name: Install the command ringup
  ringup.cluster.config_files:
    component: job_tools
  become: true
