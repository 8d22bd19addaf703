---
# Written by `make docs` from the settings in plugins/plugin_utils and docs/generators/roles.py.
argument_specs:
  main:
    short_description: One folder of the head, on all nodes
    description:
      - Exports it over NFS to the members alone. It never hides a folder that holds files.
    options:
      ringup_shared_folder:
        description:
          - A folder that the head exports over NFS to the members alone, at the same path.
          - It must be the same on all nodes.
        type: str
