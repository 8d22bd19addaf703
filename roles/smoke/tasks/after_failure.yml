---
- name: Clean up
  ansible.builtin.import_tasks: clean_up.yml

- name: Look closer
  ansible.builtin.import_tasks: inspect.yml
