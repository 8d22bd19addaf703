---
# Written by `make docs` from the settings in plugins/plugin_utils and docs/generators/roles.py.
argument_specs:
  main:
    short_description: Rules that let the members reach each other
    description:
      - Where ufw or firewalld is on, allows all TCP from each member's cluster address. It never switches a firewall
        on.
    options:
      ringup_open_firewall:
        description:
          - Consent to add the rules. Those of a member that has left are withdrawn without it.
        type: bool
        default: false
