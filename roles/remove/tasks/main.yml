---
- name: Remove
  become: true
  block:
    - name: See that no job runs
      ringup.cluster.remove:
        step: look
      any_errors_fatal: true

    - name: Take the node out of our Slurm's service
      ringup.cluster.remove:
        step: drain
      any_errors_fatal: true

    - name: Delete the queue, if all its nodes leave
      ringup.cluster.remove:
        step: queue
      run_once: true

    - name: Take away what was added, and restore what was changed
      ringup.cluster.remove:
        step: node

- name: Sum up what would change
  ringup.cluster.remove:
    step: summary
  run_once: true
  when: ansible_check_mode
