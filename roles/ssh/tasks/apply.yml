---
- name: Make the members' names resolve
  ringup.cluster.host_names:
  become: true

- name: Write the settings of the job users' SSH and of the job sshd
  ringup.cluster.config_files:
    component: ssh
  become: true
  register: _ringup_ssh_written

- name: Keep the members' keys in the job users' homes, for the site's sshd
  ringup.cluster.home_keys:
  become: true

# Not a handler: the survey sees a daemon that is older than its files, so an interrupted run is finished by the next.
- name: Run the job sshd with these settings, unless the site's sshd takes over
  ringup.cluster.job_sshd:
    written: "{{ _ringup_ssh_written.changed_paths }}"
  become: true
