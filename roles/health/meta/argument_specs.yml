---
# Written by `make docs` from the settings in plugins/plugin_utils and docs/generators/roles.py.
argument_specs:
  main:
    short_description: Each node's own checks, with draining and metrics
    description:
      - Runs C(ringup health) as our Slurm's health check and around its jobs, or else from a systemd timer. It
        builds on the role C(job_tools).
    options:
      ringup_health_interval:
        description:
          - Seconds between a node's own checks. With our Slurm, it also checks before and after each job.
          - It must be the same on all nodes.
        type: int
      ringup_drain:
        description:
          - Consent to take a node with an error out of Slurm's service, and to put it back once it has stayed healthy.
            It needs C(ringup_health_interval).
          - It must be the same on all nodes.
        type: bool
        default: false
      ringup_drain_ceiling:
        description:
          - The most nodes that may be drained by our checks at one time, in percent of the members. It is rounded
            down, but one node may always be.
          - It must be the same on all nodes.
        type: int
        default: 20
      ringup_metrics_dir:
        description:
          - The folder of node_exporter's textfile collector, for the results of those checks. It needs C(ringup_health_interval).
        type: str
