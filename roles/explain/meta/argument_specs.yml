---
# Written by `make docs` from the settings in plugins/plugin_utils and docs/generators/roles.py.
argument_specs:
  main:
    short_description: Find the cause of a failure in a log
    description:
      - Reads a file on the controller, writes the report to C(ringup_report_dir), and fails if the log shows an
        error.
    options:
      ringup_log:
        description:
          - The log, plain or gzipped, relative to where the command was run.
        type: str
