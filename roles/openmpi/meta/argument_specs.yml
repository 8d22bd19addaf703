---
# Written by `make docs` from the settings in plugins/plugin_utils and docs/generators/roles.py.
argument_specs:
  main:
    short_description: Open MPI, its parameters, the hostfile and the job environment
    description:
      - Afterwards a job user's C(mpirun) needs no flags.
    options:
      ringup_mpi_prefix:
        description:
          - The prefix of an Open MPI 4 or 5 that is on all nodes. By default the distribution's is installed. The
            site's own is taken instead where a package blocks the distribution's, or where a job user's login would
            mix the two.
          - It must be the same on all nodes.
        type: str
      ringup_mpi_params:
        description:
          - Extra or overriding MCA parameters. A null value drops one of ours.
        type: dict
        default: {}
