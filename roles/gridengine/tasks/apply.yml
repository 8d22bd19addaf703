---
- name: Set up Grid Engine
  become: true
  block:
    - name: Install it, and start the master
      ringup.cluster.gridengine:
        step: install

    - name: Write the wrapper, and what ends a job
      ringup.cluster.config_files:
        component: gridengine

    - name: Keep the hosts, the parallel environments and the queue
      ringup.cluster.gridengine:
        step: configure

    - name: Write the check of submissions and the module files, and start the execution daemon
      ringup.cluster.gridengine:
        step: start
