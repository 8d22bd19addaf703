---
# `all` as well as localhost, so that no --limit skips this play. It contacts no node.
- name: Prepare
  hosts: all,localhost
  gather_facts: false
  strategy: "{{ lookup('ringup.cluster.planned', 'strategy') }}"
  tasks:
    - name: Check the inventory
      ringup.cluster.begin:
        mode: bundle
      run_once: true
      tags: [always]

- name: Collect on the connected machines
  hosts: "{{ ringup_hosts | default('cluster') }}"
  gather_facts: false
  strategy: "{{ lookup('ringup.cluster.planned', 'strategy') }}"
  vars:
    ansible_pipelining: true
    _ringup_playbook: changes
  any_errors_fatal: true
  tasks:
    - name: Plan
      ansible.builtin.import_role: {name: ringup.cluster.plan, rolespec_validate: false}
    - name: Use the proxy
      ansible.builtin.import_role: {name: ringup.cluster.proxy, tasks_from: apply, rolespec_validate: false}
    - name: Leave an earlier bundle aside
      ansible.builtin.import_role: {name: ringup.cluster.offline, tasks_from: apply, rolespec_validate: false}
    - name: Add the apt sources of the GPU stack
      ansible.builtin.import_role: {name: ringup.cluster.gpu_sources, tasks_from: apply, rolespec_validate: false}
    - name: Install the driver
      ansible.builtin.import_role: {name: ringup.cluster.nvidia_driver, tasks_from: apply, rolespec_validate: false}
    - name: Install CUDA
      ansible.builtin.import_role: {name: ringup.cluster.cuda, tasks_from: apply, rolespec_validate: false}
    - name: Install NCCL
      ansible.builtin.import_role: {name: ringup.cluster.nccl, tasks_from: install, rolespec_validate: false}
    - name: Collect
      ansible.builtin.import_role: {name: ringup.cluster.offline, tasks_from: collect, rolespec_validate: false}
