---
# `all` as well as localhost, so that no --limit skips this play. It contacts no node.
- name: Prepare
  hosts: all,localhost
  gather_facts: false
  strategy: "{{ lookup('ringup.cluster.planned', 'strategy') }}"
  tasks:
    - name: Check the inventory
      ringup.cluster.begin:
        mode: benchmark
      run_once: true
      tags: [always]

- name: Benchmark
  hosts: "{{ ringup_hosts | default('cluster') }}"
  gather_facts: false
  strategy: "{{ lookup('ringup.cluster.planned', 'strategy') }}"
  vars:
    ansible_pipelining: true
    _ringup_playbook: reports
  ignore_unreachable: true
  tasks:
    - name: Measure the cluster
      ansible.builtin.import_role: {name: ringup.cluster.smoke, tasks_from: benchmark, rolespec_validate: false}
