---
- name: Order the bundle's packages
  ringup.cluster.bundle:
    step: order

- name: Deliver the bundle's packages
  ansible.builtin.include_role: {name: ringup.cluster.plan, tasks_from: spread, rolespec_validate: false}
  when: _ringup_run.awaits_files

- name: Take packages from the bundle, or without one from the node's own sources
  ringup.cluster.bundle:
    step: use
  become: true
