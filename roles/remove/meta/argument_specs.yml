---
# Written by `make docs` from the settings in plugins/plugin_utils and docs/generators/roles.py.
argument_specs:
  main:
    short_description: Take away what the collection added
    description:
      - It refuses while jobs run, unless C(ringup_restart) consents. Users' data stays.
    options:
      ringup_remove_packages:
        description:
          - Also purge the packages that the collection installed, as far as nothing else has come to need them.
        type: bool
        default: false
