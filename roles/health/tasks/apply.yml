---
- name: Write the checks' settings, and their hooks for Slurm or their timer
  ringup.cluster.health:
  become: true
