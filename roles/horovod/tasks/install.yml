---
- name: Install the frameworks
  when: _ringup.changes.horovod is not none
  become: true
  tags: [packages]
  block:
    - name: Install what the environments need of the system
      ringup.cluster.packages:
        component: horovod

    - name: Download the wheels, and compile Horovod if it is wanted, once for each kind of node
      ringup.cluster.horovod:
        step: build

    - name: Order the wheels
      ringup.cluster.horovod:
        step: order

    - name: Deliver the wheels
      ansible.builtin.include_role: {name: ringup.cluster.plan, tasks_from: spread, rolespec_validate: false}
      when: _ringup_run.awaits_files

    - name: Make the new environments beside those in use
      ringup.cluster.horovod:
        step: stage

    - name: Put them in use
      ringup.cluster.horovod:
        step: activate

    - name: Install the examples
      ringup.cluster.config_files:
        component: horovod
