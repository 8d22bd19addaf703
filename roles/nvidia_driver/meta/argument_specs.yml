---
# Written by `make docs` from the settings in plugins/plugin_utils and docs/generators/roles.py.
argument_specs:
  main:
    short_description: The NVIDIA driver that fits each host
    description:
      - Installs headers, the compute-only driver, the persistence daemon and, with an NVSwitch, Fabric Manager,
        and holds them at one version. A driver that is new enough is kept.
    options:
      ringup_driver_branch:
        description:
          - The driver's branch, such as V(580). By default one that fits each host's GPUs and the cluster's CUDA.
          - It must be the same on all nodes.
        type: int
      ringup_driver_modules:
        description:
          - The kernel modules. By default open, where the GPUs allow it.
          - One of V(open), V(proprietary).
          - It must be the same on all nodes.
        type: str
