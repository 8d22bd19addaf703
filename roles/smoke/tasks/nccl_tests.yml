---
- name: Run the user's all_reduce_perf
  when: not ansible_check_mode and _ringup_run.takes_part and _ringup_program.path != ''
  become: "{{ _ringup_run.escalates }}"
  ignore_unreachable: true
  vars:
    _ringup_program: "{{ lookup('ringup.cluster.planned', 'nccl_tests') }}"
  block:
    - name: Fetch all_reduce_perf from the head
      ringup.cluster.watched:
        action: ansible.builtin.fetch
        options:
          src: "{{ _ringup_program.path }}"
          dest: "{{ _ringup_program.parked }}"
          flat: true
      changed_when: false
      when: inventory_hostname == _ringup_program.head

    # A destination that ends in a slash is made if it is missing.
    - name: Copy it to the same path on the other GPU nodes
      ringup.cluster.watched:
        action: ansible.builtin.copy
        options:
          src: "{{ _ringup_program.parked }}"
          dest: "{{ _ringup_program.path | dirname }}/"
          owner: "{{ _ringup.users[0] }}"
          mode: "0755"
          backup: true
      when: inventory_hostname in _ringup_program.others and _ringup_program.parked is file

    - name: Run it from the head
      ringup.cluster.observe:
        phase: nccl_tests
  rescue:
    - name: Keep the failure for the report
      ringup.cluster.record_failure:
        task: "{{ ansible_failed_task.name }}"
        result: "{{ ansible_failed_result }}"
