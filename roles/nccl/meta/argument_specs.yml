---
# Written by `make docs` from the settings in plugins/plugin_utils and docs/generators/roles.py.
argument_specs:
  main:
    short_description: One NCCL for the cluster, and its settings
    description:
      - Installs NCCL and, beside an RDMA adapter, the verbs libraries. Writes a marked block at the top of /etc/nccl.conf
        with this node's own interface. The site's lines stay below it.
    options:
      ringup_nccl_version:
        description:
          - Such as V("2.27") or V("2.27.5"). By default the installed one, or the newest that is offered for the
            cluster's CUDA.
          - It must be the same on all nodes.
        type: str
      ringup_pip_index_url:
        description:
          - The index for the frameworks, and for NVIDIA's wheel where apt has no NCCL. By default the node's own
            pip settings decide.
        type: str
      ringup_nccl_conf:
        description:
          - Extra or overriding lines of /etc/nccl.conf. A null value drops one of ours.
        type: dict
        default: {}
