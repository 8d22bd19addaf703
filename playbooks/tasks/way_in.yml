---
- name: Use the proxy
  ansible.builtin.import_role: {name: ringup.cluster.proxy, tasks_from: apply, rolespec_validate: false}

- name: Use the bundle
  ansible.builtin.import_role: {name: ringup.cluster.offline, tasks_from: apply, rolespec_validate: false}

- name: Move the job stack out of its container
  ringup.cluster.container:
    step: retire
  become: true
  when: _ringup_run.leaves_container
