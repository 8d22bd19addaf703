---
- name: Take the nodes that have left out of the hostfile
  ringup.cluster.config_files:
    files: [{path: /etc/ringup/hostfile, shared: true}]
  become: true
