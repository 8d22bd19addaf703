---
# Written by `make docs` from the settings in plugins/plugin_utils and docs/generators/roles.py.
argument_specs:
  main:
    short_description: More of the distribution's packages, wherever jobs run
    description:
      - Installs them on each node, or in the job container's image. A bundle holds them too.
    options:
      ringup_system_packages:
        description:
          - The names of the packages, such as V(libhdf5-dev), without a version or an architecture.
          - It must be the same on all nodes.
        type: list
        elements: str
        default: []
