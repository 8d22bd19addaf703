---
# Written by `make docs` from the settings in plugins/plugin_utils and docs/generators/roles.py.
argument_specs:
  main:
    short_description: A Grid Engine queue with one slot for each GPU
    description:
      - Installs the distribution's Grid Engine, or adds to a cell that the head belongs to. Other queues are left
        alone.
    options:
      ringup_gridengine:
        description:
          - Set up the queue, C(cuda-wrapper.sh) and the module files.
          - It must be the same on all nodes.
        type: bool
        default: false
      ringup_gridengine_root:
        description:
          - SGE_ROOT. Under any but the distribution's, nothing of Grid Engine is installed or started.
          - It must be the same on all nodes.
        type: str
        default: /var/lib/gridengine
      ringup_gridengine_cell:
        description:
          - SGE_CELL.
          - It must be the same on all nodes.
        type: str
        default: default
