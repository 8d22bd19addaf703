---
# Written by `make docs` from the settings in plugins/plugin_utils and docs/generators/roles.py.
argument_specs:
  main:
    short_description: A proxy for downloads and jobs
    description:
      - Tries the proxy, and then sets apt, pip, the downloads and the job environment to use it. Traffic between
        members bypasses it.
    options:
      ringup_proxy:
        description:
          - Such as V(http://user:password@proxy.example:3128). Keep one with a password in a vault, and not on
            the command line.
        type: str
      ringup_proxy_ca:
        description:
          - A PEM file on the controller with the CA certificate of a proxy that opens TLS.
        type: str
      ringup_proxy_login_for_jobs:
        description:
          - Give jobs the proxy's user name and password too.
        type: bool
        default: false
      ringup_no_proxy:
        description:
          - More hosts that are reached directly, such as a mirror on site.
        type: list
        elements: str
        default: []
