---
- name: Run the job container
  when: _ringup_run.wants_container
  become: true
  block:
    - name: Install the engine
      ringup.cluster.packages:
        component: container

    - name: Make the engine ready
      ringup.cluster.container:
        step: prepare

    - name: Look for the image
      ringup.cluster.container:
        step: look

    - name: Start a build if no node has it
      ringup.cluster.container:
        step: begin

    - name: Build the image
      ansible.builtin.include_tasks:
        file: build.yml
        apply:
          become: true
          tags: [always]
      when: _ringup_run.builds_image

    - name: Save the image for the nodes that lack it
      ringup.cluster.container:
        step: save

    - name: Deliver the image
      ansible.builtin.include_role: {name: ringup.cluster.plan, tasks_from: spread, rolespec_validate: false}
      when: _ringup_run.awaits_files

    - name: Load the image
      ringup.cluster.container:
        step: load

    - name: Run the container as a service
      ringup.cluster.container:
        step: run

    - name: Install ringup-run and ringup
      ringup.cluster.config_files:
        component: container

    - name: Survey the container
      ringup.cluster.survey:
        inside: true
      when: _ringup_run.container_runs
