---
- name: Plan
  ansible.builtin.import_role: {name: ringup.cluster.plan, rolespec_validate: false}

- name: Probe
  ansible.builtin.import_tasks: probe.yml

- name: Look closer
  ansible.builtin.import_tasks: inspect.yml

- name: Launch on the sound nodes
  ansible.builtin.import_tasks: launch.yml

- name: Clean up
  ansible.builtin.import_tasks: clean_up.yml

- name: Report
  ansible.builtin.import_tasks: report.yml
