---
- name: Install
  ansible.builtin.import_tasks: install.yml

- name: Make this node's keys
  ringup.cluster.job_keys:
  become: true
