---
- name: Set up Slurm
  become: true
  # A task's condition is worked out anew, so the workers stop where the head has failed.
  when: _ringup_run.gets_slurm
  block:
    - name: Install Slurm and munge
      ringup.cluster.packages:
        component: slurm
      tags: [packages]

    - name: Drain the nodes that have left
      ringup.cluster.slurm:
        step: release

    - name: Write Slurm's configuration
      ringup.cluster.config_files:
        component: slurm

    - name: Restart slurmd first where a node gains GPUs or CPUs
      ringup.cluster.slurm:
        step: grow

    - name: Make the munge key, and start the controller
      ringup.cluster.slurm:
        step: controller

    - name: Fetch the munge key, write the module files, and start slurmd
      ringup.cluster.slurm:
        step: node
