---
- name: Make the folders that stand in for GPUs
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Make the folders that stand in for GPUs
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, support.standin_gpus, up]
        chdir: "{{ playbook_dir }}/../../tests"
      changed_when: true

- name: Bring the lab up
  ansible.builtin.import_playbook: ringup.cluster.lab_up
