---
- name: Prepare the hosts of the containers
  hosts: &due "{{ lookup('ringup.cluster.planned', 'hosts', stage='container') }}"
  gather_facts: false
  strategy: &in_step "{{ lookup('ringup.cluster.planned', 'strategy') }}"
  vars: &fast
    ansible_pipelining: true
    _ringup_playbook: reports
    _ringup_run: "{{ lookup('ringup.cluster.planned', 'run') }}"
  serial: "{{ lookup('ringup.cluster.planned', 'batch') }}"
  tasks:
    - &others
      name: Leave out the nodes that are down
      ansible.builtin.meta: end_host
      when: not _ringup_run.takes_part
      tags: [always]

    - name: Prepare the host
      block:
        - name: Open the firewall, so that the image can travel
          ansible.builtin.import_role: {name: ringup.cluster.firewall, tasks_from: apply, rolespec_validate: false}
          tags: [firewall]
        - name: Add the apt sources of the driver and the toolkit
          ansible.builtin.import_role: {name: ringup.cluster.gpu_sources, tasks_from: apply, rolespec_validate: false}
          tags: [nvidia_driver]
        - name: Install the driver
          ansible.builtin.import_role: {name: ringup.cluster.nvidia_driver, tasks_from: apply, rolespec_validate: false}
          tags: [nvidia_driver]
      rescue: &record
        - name: Keep the failure for the report
          ringup.cluster.record_failure:
            task: "{{ ansible_failed_task.name }}"
            result: "{{ ansible_failed_result }}"
          tags: [always]

# Under any tags, since the roles after it must run in the container.
- name: Run the containers
  hosts: *due
  gather_facts: false
  strategy: *in_step
  vars: *fast
  tags: [always]
  tasks:
    - *others

    - name: Run the container
      block:
        - name: Run the container
          ansible.builtin.import_role: {name: ringup.cluster.container, tasks_from: apply, rolespec_validate: false}
      rescue: *record

    - name: Plan for the containers
      ringup.cluster.plan:
      run_once: true

    - name: Prepare the container
      when: _ringup_run.configurable
      block:
        - name: Give its jobs the proxy
          ansible.builtin.import_role: {name: ringup.cluster.proxy, tasks_from: apply, rolespec_validate: false}
        - name: Make the keys
          ansible.builtin.import_role: {name: ringup.cluster.ssh, tasks_from: make_keys, rolespec_validate: false}
      rescue: *record

    - name: Add new public keys to the plan
      ringup.cluster.plan:
      run_once: true
