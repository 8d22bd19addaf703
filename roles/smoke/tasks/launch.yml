---
- name: Launch the all-reduces from the head
  ringup.cluster.observe:
    phase: launch
  become: "{{ _ringup_run.escalates }}"
  ignore_unreachable: true
