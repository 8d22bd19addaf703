---
# What containers cannot show of Slurm and the shared folder: cgroups, clocks, reboots and NFS.
scenario:
  test_sequence: [destroy, create, verify, destroy]
