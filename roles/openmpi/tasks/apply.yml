---
- name: Install
  ansible.builtin.import_tasks: install.yml

- name: Write the parameters, the hostfile and the job environment
  ringup.cluster.config_files:
    component: mpi
  become: true
