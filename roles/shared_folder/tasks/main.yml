---
- name: Plan
  ansible.builtin.import_role: {name: ringup.cluster.plan, rolespec_validate: false}

- name: Apply
  ansible.builtin.import_tasks: apply.yml
