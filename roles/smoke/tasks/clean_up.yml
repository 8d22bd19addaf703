---
- name: End what a failed test has left running
  ringup.cluster.observe:
    phase: clean_up
  become: "{{ _ringup_run.escalates }}"
  ignore_unreachable: true
