---
# `all` as well as localhost, so that no --limit skips this play. It contacts no node.
- name: Prepare
  hosts: all,localhost
  gather_facts: false
  strategy: &in_step "{{ lookup('ringup.cluster.planned', 'strategy') }}"
  vars: &fast
    ansible_pipelining: true
    _ringup_playbook: reports
    _ringup_run: "{{ lookup('ringup.cluster.planned', 'run') }}"
  tags: [always]
  tasks:
    - name: Check the inventory
      ringup.cluster.begin:
        mode: site
      run_once: true

    - name: Create the lab's nodes
      ansible.builtin.import_role:
        name: ringup.cluster.lab
        rolespec_validate: false

- name: Survey and plan
  hosts: &members "{{ ringup_hosts | default('cluster') }}"
  gather_facts: false
  strategy: *in_step
  vars: *fast
  ignore_unreachable: true
  tasks:
    - name: Survey the node
      ringup.cluster.survey:
      become: true
      tags: [always]

    - name: Make the plan
      ringup.cluster.plan:
      run_once: true
      tags: [always]

# From here to the proof, a play that has nothing to do gets no hosts.
- name: Set up the proxy or the bundle, and make the keys
  hosts: "{{ lookup('ringup.cluster.planned', 'hosts', stage='prepare') }}"
  gather_facts: false
  strategy: *in_step
  vars: *fast
  ignore_unreachable: true
  tasks:
    - name: Prepare the nodes
      when: _ringup_run.takes_part
      block:
        - name: Use the proxy or the bundle, and leave a container that is no longer wanted
          ansible.builtin.include_tasks:
            file: tasks/way_in.yml
            apply:
              tags: [always]
          when: _ringup_run.needs_way_in
          tags: [always]

        # Before any batch of Apply, since every node needs the keys of all.
        - name: Make the keys
          ansible.builtin.import_role: {name: ringup.cluster.ssh, tasks_from: make_keys, rolespec_validate: false}
          when: _ringup_run.configurable
          tags: [ssh]
      rescue: &record
        - name: Keep the failure for the report
          ringup.cluster.record_failure:
            task: "{{ ansible_failed_task.name }}"
            result: "{{ ansible_failed_result }}"
          tags: [always]

    - name: Add new public keys to the plan
      ringup.cluster.plan:
      run_once: true
      tags: [always]

- name: Move the job stack into containers, if that is wanted
  ansible.builtin.import_playbook: parts/container.yml

- name: Set up the limits, SSH, the firewall, Open MPI and nccl.conf
  hosts: "{{ lookup('ringup.cluster.planned', 'hosts', stage='apply') }}"
  gather_facts: false
  strategy: *in_step
  vars: *fast
  serial: &serial "{{ lookup('ringup.cluster.planned', 'batch') }}"
  tasks:
    - name: Leave out the nodes that are down
      ansible.builtin.meta: end_host
      when: not _ringup_run.configurable
      tags: [always]

    - name: Apply the plan
      block:
        # First, since mpirun fails on a listed node whose keys are gone.
        - name: Take the nodes that have left out of the hostfile
          ansible.builtin.import_role: {name: ringup.cluster.openmpi, tasks_from: hostfile, rolespec_validate: false}
          when: _ringup_run.has_hostfile
          tags: [openmpi]
        - name: Set the limits
          ansible.builtin.import_role: {name: ringup.cluster.limits, tasks_from: apply, rolespec_validate: false}
          tags: [limits]
        - name: Set up SSH
          ansible.builtin.import_role: {name: ringup.cluster.ssh, tasks_from: apply, rolespec_validate: false}
          tags: [ssh]
        - name: Open the firewall
          ansible.builtin.import_role: {name: ringup.cluster.firewall, tasks_from: apply, rolespec_validate: false}
          tags: [firewall]
        - name: Set up Open MPI
          ansible.builtin.import_role: {name: ringup.cluster.openmpi, tasks_from: apply, rolespec_validate: false}
          tags: [openmpi]
        - name: Install the command ringup and the compilers
          ansible.builtin.import_role: {name: ringup.cluster.job_tools, tasks_from: apply, rolespec_validate: false}
          tags: [job_tools]
        - name: Configure NCCL
          ansible.builtin.import_role: {name: ringup.cluster.nccl, tasks_from: configure, rolespec_validate: false}
          tags: [nccl]
        - name: Install the site's own choice of packages
          ansible.builtin.import_role: {name: ringup.cluster.system_packages, tasks_from: apply, rolespec_validate: false}
      rescue: *record

- name: Probe the network before the large downloads
  hosts: "{{ lookup('ringup.cluster.planned', 'hosts', stage='early_probe') }}"
  gather_facts: false
  strategy: *in_step
  vars: *fast
  tasks:
    - name: Probe the network
      ansible.builtin.import_role: {name: ringup.cluster.smoke, tasks_from: early, rolespec_validate: false}

- name: Install the GPU stack
  hosts: "{{ lookup('ringup.cluster.planned', 'hosts', stage='gpu_stack') }}"
  gather_facts: false
  strategy: *in_step
  vars: *fast
  serial: *serial
  tasks:
    - name: Leave out the nodes that are down or have no GPUs
      ansible.builtin.meta: end_host
      when: not _ringup_run.gets_gpu_stack
      tags: [always]

    - name: Apply the GPU stack
      block:
        - name: Add its apt sources
          ansible.builtin.import_role: {name: ringup.cluster.gpu_sources, tasks_from: apply, rolespec_validate: false}
          tags: [nvidia_driver, cuda, nccl]
        - name: Install the driver
          ansible.builtin.import_role: {name: ringup.cluster.nvidia_driver, tasks_from: apply, rolespec_validate: false}
          tags: [nvidia_driver]
        - name: Install CUDA
          ansible.builtin.import_role: {name: ringup.cluster.cuda, tasks_from: apply, rolespec_validate: false}
          tags: [cuda]
        - name: Install NCCL
          ansible.builtin.import_role: {name: ringup.cluster.nccl, tasks_from: install, rolespec_validate: false}
          tags: [nccl]
      rescue: *record

# Without batches: a new environment disturbs nothing, and all nodes must switch to it together.
- name: Install the frameworks
  hosts: "{{ lookup('ringup.cluster.planned', 'hosts', stage='frameworks') }}"
  gather_facts: false
  strategy: *in_step
  vars: *fast
  tasks:
    - name: Leave out the nodes that are down
      ansible.builtin.meta: end_host
      when: not _ringup_run.gets_frameworks
      tags: [always]

    - name: Install Horovod
      block:
        - name: Install Horovod
          ansible.builtin.import_role: {name: ringup.cluster.horovod, tasks_from: install, rolespec_validate: false}
          tags: [horovod]
      rescue: *record

- name: Set up the shared folder, the nodes' own checks and the scheduler
  hosts: "{{ lookup('ringup.cluster.planned', 'hosts', stage='scheduler') }}"
  gather_facts: false
  strategy: *in_step
  vars: *fast
  tasks:
    - name: Leave out the nodes that are down
      ansible.builtin.meta: end_host
      when: not _ringup_run.takes_part
      tags: [always]

    - name: Set up the services
      block:
        - name: Share the folder
          ansible.builtin.import_role: {name: ringup.cluster.shared_folder, tasks_from: apply, rolespec_validate: false}
          tags: [shared_folder]
        # Before Slurm, which runs their programs.
        - name: Set up the nodes' own checks
          ansible.builtin.import_role: {name: ringup.cluster.health, tasks_from: apply, rolespec_validate: false}
          tags: [health]
        - name: Set up Slurm
          ansible.builtin.import_role: {name: ringup.cluster.slurm, tasks_from: apply, rolespec_validate: false}
          tags: [slurm]
        - name: Set up Grid Engine
          ansible.builtin.import_role: {name: ringup.cluster.gridengine, tasks_from: apply, rolespec_validate: false}
          when: _ringup_run.gets_gridengine
          tags: [gridengine]
      rescue: *record

- name: Prove
  hosts: *members
  gather_facts: false
  strategy: *in_step
  vars: *fast
  tasks:
    - name: Prove the cluster
      ansible.builtin.import_role: {name: ringup.cluster.smoke, tasks_from: prove, rolespec_validate: false}
    - name: Let the new nodes in
      ansible.builtin.import_role: {name: ringup.cluster.smoke, tasks_from: admit, rolespec_validate: false}
    - name: Report
      ansible.builtin.import_role: {name: ringup.cluster.smoke, tasks_from: report, rolespec_validate: false}
