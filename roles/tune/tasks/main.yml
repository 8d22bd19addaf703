---
- name: Plan
  ansible.builtin.import_role: {name: ringup.cluster.plan, rolespec_validate: false}

- name: Probe
  ansible.builtin.import_role: {name: ringup.cluster.smoke, tasks_from: probe, rolespec_validate: false}

- name: Prove the present settings
  ansible.builtin.import_role: {name: ringup.cluster.smoke, tasks_from: launch, rolespec_validate: false}

- name: Measure candidates against them
  ringup.cluster.tune:
  become: "{{ _ringup_run.escalates }}"
  ignore_unreachable: true
  when: _ringup_run.takes_part

- name: Clean up
  ansible.builtin.import_role: {name: ringup.cluster.smoke, tasks_from: clean_up, rolespec_validate: false}

- name: Report
  ansible.builtin.import_role: {name: ringup.cluster.smoke, tasks_from: report, rolespec_validate: false}
