---
- name: Plan
  ansible.builtin.import_role: {name: ringup.cluster.plan, rolespec_validate: false}

- name: Add the apt sources of the GPU stack
  ansible.builtin.import_role: {name: ringup.cluster.gpu_sources, tasks_from: apply, rolespec_validate: false}

- name: Apply
  ansible.builtin.import_tasks: apply.yml
