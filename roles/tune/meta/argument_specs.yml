---
# Written by `make docs` from the settings in plugins/plugin_utils and docs/generators/roles.py.
argument_specs:
  main:
    short_description: Search for faster NCCL settings
    description:
      - Proves the cluster, measures candidates against the present settings, and writes the winner to C(ringup_report_dir).
        It changes no node. The variables of the role C(smoke) apply too.
    options:
      ringup_tune_seconds:
        description:
          - Seconds for the search, after the proof.
          - It must be the same on all nodes.
        type: int
        default: 140
      ringup_tune_bytes:
        description:
          - The size of message to speed up. It is lowered to the largest that the proof reached.
          - It must be the same on all nodes.
        type: int
        default: 134217728
