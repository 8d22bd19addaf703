---
# Written by `make docs` from the settings in plugins/plugin_utils and docs/generators/roles.py.
argument_specs:
  main:
    short_description: Survey the nodes and make the plan
    description:
      - Every other role that works on the cluster imports this one first, so its variables apply to all. It changes
        nothing. It refuses a request that cannot be met, for all hosts, before any other role starts.
    options:
      ringup_hosts:
        description:
          - The pattern that defines the members. The first is the head. Give it with C(-e).
          - It must be the same on all nodes.
        type: str
        default: cluster
      ringup_user:
        description:
          - The job user who runs the smoke test. Left unset, C(run_smoke) takes the one that C(site) was given,
            or else the login user.
          - It must be the same on all nodes.
        type: str
        default: root
      ringup_users:
        description:
          - More job users, or C(@groups). They are looked up, never created.
          - It must be the same on all nodes.
        type: list
        elements: str
        default: []
      ringup_network:
        description:
          - The cluster's subnet, as CIDR. For routed nodes, a range that holds one address of each. By default,
            the fastest network that all nodes share. The choice stands until this variable changes it.
          - It must be the same on all nodes.
        type: str
      ringup_slots:
        description:
          - The number of ranks on this host. By default its number of GPUs, or else 1.
        type: int
      ringup_serial:
        description:
          - How many nodes C(site) changes at a time, as a number or a percentage. By default all. Where the members'
            values differ, the smallest counts.
        type: str
      ringup_reboot:
        description:
          - Consent to reboot a node.
        type: bool
        default: false
      ringup_restart:
        description:
          - Consent to restart or remove a service under running jobs.
        type: bool
        default: false
      ringup_replace_driver:
        description:
          - Consent to replace an installed NVIDIA driver.
        type: bool
        default: false
