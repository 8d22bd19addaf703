---
# Written by `make docs` from the settings in plugins/plugin_utils and docs/generators/roles.py.
argument_specs:
  main:
    short_description: Open-file and locked-memory limits for job users
    description:
      - Locked memory is unlimited where the host allows it.
    options:
      ringup_nofile:
        description:
          - The open-file limit. It is lowered, with a warning, to what the host allows.
        type: int
        default: 1048576
