---
- name: Explain
  hosts: localhost
  gather_facts: false
  vars:
    _ringup_explains: true
  tasks:
    - name: Explain a log
      ansible.builtin.import_role: {name: ringup.cluster.explain, rolespec_validate: false}
