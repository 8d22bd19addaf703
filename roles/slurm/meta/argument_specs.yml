---
# Written by `make docs` from the settings in plugins/plugin_utils and docs/generators/roles.py.
argument_specs:
  main:
    short_description: Slurm, from the distribution's packages
    description:
      - The head is the controller, and all members run jobs. It never overwrites a configuration that is not ours,
        and ends no job.
    options:
      ringup_slurm:
        description:
          - Set up Slurm, with the head as its controller. Only root then has keys for the job sshd, and every user
            with an account can submit jobs. Unsetting it leaves Slurm as it is.
          - It must be the same on all nodes.
        type: bool
        default: false
      ringup_slurm_settings:
        description:
          - Extra or overriding lines of slurm.conf. A null value drops one of ours.
          - It must be the same on all nodes.
        type: dict
        default: {}
      ringup_slurm_partitions:
        description:
          - More partitions, from the name to its settings, such as C(Nodes) and C(MaxTime). Those under V(main)
            change our own partition, which holds all nodes.
          - It must be the same on all nodes.
        type: dict
        default: {}
