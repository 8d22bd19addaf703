---
- name: Report
  ringup.cluster.report:
  run_once: true
  # A failure that was kept for the report must set the exit status, whatever the tags.
  tags: [always]
