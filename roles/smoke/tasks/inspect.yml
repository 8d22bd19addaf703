---
- name: Look at each node as a job finds it
  ringup.cluster.observe:
    phase: inspect
  become: "{{ _ringup_run.escalates }}"
  ignore_unreachable: true

- name: Measure the links
  ringup.cluster.observe:
    phase: measure
  become: "{{ _ringup_run.escalates }}"
  ignore_unreachable: true
