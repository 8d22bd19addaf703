---
# Written by `make docs` from the settings in plugins/plugin_utils and docs/generators/roles.py.
argument_specs:
  main:
    short_description: Install from a bundle, with no way out
    description:
      - Delivers the packages of a bundle, and makes them the only source for the roles after it.
    options:
      ringup_bundle:
        description:
          - A bundle on the controller. The playbook C(bundle) writes it, by default as ringup-bundle.tar, and C(site)
            installs from it.
          - It must be the same on all nodes.
        type: str
