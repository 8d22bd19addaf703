---
- name: Plan
  ansible.builtin.import_role: {name: ringup.cluster.plan, rolespec_validate: false}

- name: Prove
  ansible.builtin.import_tasks: prove.yml

- name: Report
  ansible.builtin.import_tasks: report.yml
