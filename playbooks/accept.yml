---
# `all` as well as localhost, so that no --limit skips this play. It contacts no node.
- name: Prepare
  hosts: all,localhost
  gather_facts: false
  strategy: "{{ lookup('ringup.cluster.planned', 'strategy') }}"
  tasks:
    - name: Check the inventory
      ringup.cluster.begin:
        mode: accept
      run_once: true
      tags: [always]

- name: Accept
  hosts: "{{ ringup_hosts | default('cluster') }}"
  gather_facts: false
  strategy: "{{ lookup('ringup.cluster.planned', 'strategy') }}"
  vars:
    ansible_pipelining: true
    _ringup_playbook: reports
  ignore_unreachable: true
  tasks:
    - name: Test the machines under load
      ansible.builtin.import_role: {name: ringup.cluster.smoke, tasks_from: accept, rolespec_validate: false}
