---
- name: Bring the lab down
  ansible.builtin.import_playbook: ringup.cluster.lab_down

- name: Remove the shared folder
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove its volume, if podman is installed yet
      ansible.builtin.command:
        cmd: podman volume rm --force molecule-shared
        removes: /usr/bin/podman
