---
# Written by `make docs` from the settings in plugins/plugin_utils and docs/generators/roles.py.
argument_specs:
  main:
    short_description: SSH between all nodes, and names that resolve
    description:
      - Gives each job user a key on each node, and runs an sshd for jobs on the cluster address. The administrator's
        sshd is never edited.
    options:
      ringup_ssh_port:
        description:
          - The port for logins between nodes. If the site's own sshd holds it, jobs use that one, and the keys
            go into the users' homes.
          - It must be the same on all nodes.
        type: int
        default: 12345
      ringup_rotate_keys:
        description:
          - Replace every key of the jobs in this run. Give it with C(-e), and with all nodes up.
          - It must be the same on all nodes.
        type: bool
        default: false
      ringup_sshd_options:
        description:
          - 'More settings for the job sshd, from keyword to value. They come before ours, and so override a setting
            such as C(MaxStartups) or C(DisableForwarding). YAML''s true and false become V(yes) and V(no). These
            keywords are refused: Port, ListenAddress, AddressFamily, HostKey, PidFile, AuthorizedKeysFile, AllowUsers,
            AuthenticationMethods, PubkeyAuthentication, SetEnv, Subsystem, Match, Include, HostDSAKey, DSAAuthentication.'
        type: dict
        default: {}
  keys:
    short_description: Only make this node's keys
    description:
      - Run it on all nodes before a play that applies the role in batches.
    options:
      ringup_ssh_port:
        description:
          - The port for logins between nodes. If the site's own sshd holds it, jobs use that one, and the keys
            go into the users' homes.
          - It must be the same on all nodes.
        type: int
        default: 12345
      ringup_rotate_keys:
        description:
          - Replace every key of the jobs in this run. Give it with C(-e), and with all nodes up.
          - It must be the same on all nodes.
        type: bool
        default: false
      ringup_sshd_options:
        description:
          - 'More settings for the job sshd, from keyword to value. They come before ours, and so override a setting
            such as C(MaxStartups) or C(DisableForwarding). YAML''s true and false become V(yes) and V(no). These
            keywords are refused: Port, ListenAddress, AddressFamily, HostKey, PidFile, AuthorizedKeysFile, AllowUsers,
            AuthenticationMethods, PubkeyAuthentication, SetEnv, Subsystem, Match, Include, HostDSAKey, DSAAuthentication.'
        type: dict
        default: {}
