---
- name: Plan
  ansible.builtin.import_role: {name: ringup.cluster.plan, rolespec_validate: false}

- name: Make the keys
  ansible.builtin.import_tasks: make_keys.yml
