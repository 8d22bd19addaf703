---
- name: Make the users and their shared folder
  hosts: cluster
  gather_facts: false
  become: true
  tasks:
    - name: Make ordinary users
      ansible.builtin.user:
        name: "{{ item.key }}"
        uid: "{{ item.value }}"
        shell: /bin/bash
      loop: "{{ {'alice': 2001, 'bob': 2002} | dict2items }}"

    - name: Open the shared folder to all
      ansible.builtin.file:
        path: /srv/shared
        state: directory
        mode: "1777"
