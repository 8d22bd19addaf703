---
- name: Survey the node
  ringup.cluster.survey:
  become: "{{ _ringup_run.applies }}"
  tags: [always]

- name: Survey the job container
  ringup.cluster.survey:
    inside: true
  become: true
  when: _ringup_run.tests_container
  tags: [always]

- name: Make the plan
  ringup.cluster.plan:
  run_once: true
  tags: [always]
