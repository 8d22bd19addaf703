---
- name: Plan
  ansible.builtin.import_role: {name: ringup.cluster.plan, rolespec_validate: false}

- name: Probe
  ansible.builtin.import_tasks: probe.yml

- name: Look closer
  ansible.builtin.import_tasks: inspect.yml

- name: Stand by for the burn-in
  ringup.cluster.observe:
    phase: stand_by
  become: "{{ _ringup_run.escalates }}"
  ignore_unreachable: true

- name: Burn the GPUs in, and test their memory and their copies
  ringup.cluster.observe:
    phase: burn_in
  become: "{{ _ringup_run.escalates }}"
  ignore_unreachable: true

- name: Run NCCL inside each node, in pairs, and across all
  ringup.cluster.observe:
    phase: collectives
  become: "{{ _ringup_run.escalates }}"
  ignore_unreachable: true

- name: Launch on the sound nodes
  ansible.builtin.import_tasks: launch.yml

- name: Look at each node's health again
  ringup.cluster.observe:
    phase: recheck
  become: "{{ _ringup_run.escalates }}"
  ignore_unreachable: true

- name: Clean up
  ansible.builtin.import_tasks: clean_up.yml

- name: Report
  ansible.builtin.import_tasks: report.yml
