---
- name: Let the new nodes in
  when: lookup('ringup.cluster.planned', 'grown_hostfile') is not none
  tags: [openmpi]
  block:
    - name: Add the new nodes to the hostfile, now that they can run a job
      ringup.cluster.config_files:
        files:
          - path: /etc/ringup/hostfile
            content: "{{ lookup('ringup.cluster.planned', 'grown_hostfile') }}"
      become: true
  rescue:
    - name: Keep the failure for the report
      ringup.cluster.record_failure:
        task: "{{ ansible_failed_task.name }}"
        result: "{{ ansible_failed_result }}"
