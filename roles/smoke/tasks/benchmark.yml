---
- name: Plan
  ansible.builtin.import_role: {name: ringup.cluster.plan, rolespec_validate: false}

- name: Probe
  ansible.builtin.import_tasks: probe.yml
  tags: [smoke]

- name: Launch
  ansible.builtin.import_tasks: launch.yml
  tags: [smoke]

- name: Run nccl-tests
  ansible.builtin.import_tasks: nccl_tests.yml
  tags: [smoke]

- name: Clean up and look closer, if something went wrong
  ansible.builtin.include_tasks:
    file: after_failure.yml
    apply:
      tags: [smoke]
  when: not ansible_check_mode and lookup('ringup.cluster.planned', 'went_wrong')
  tags: [smoke]

- name: Report
  ansible.builtin.import_tasks: report.yml
