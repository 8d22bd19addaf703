---
- name: Bring the lab down
  ansible.builtin.import_playbook: ringup.cluster.lab_down

- name: Remove the folders that stand in for GPUs
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove the folders that stand in for GPUs
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, support.standin_gpus, down]
        chdir: "{{ playbook_dir }}/../../tests"
      changed_when: true
