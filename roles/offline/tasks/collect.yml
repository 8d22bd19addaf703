---
- name: Download the wheels and compile Horovod
  when: _ringup.changes.horovod is not none
  become: true
  block:
    - name: Install what the build needs of the system
      ringup.cluster.packages:
        component: horovod

    - name: Download the wheels and compile Horovod
      ringup.cluster.horovod:
        step: build

- name: Collect the packages with all that they depend on
  ringup.cluster.bundle:
    step: collect
  become: true

- name: Write the bundle
  ringup.cluster.bundle:
    step: write
  run_once: true
