---
- name: Plan
  ansible.builtin.import_role: {name: ringup.cluster.plan, rolespec_validate: false}

- name: Set up Open MPI and the launcher
  ansible.builtin.import_role: {name: ringup.cluster.openmpi, tasks_from: apply, rolespec_validate: false}

- name: Install
  ansible.builtin.import_tasks: install.yml
