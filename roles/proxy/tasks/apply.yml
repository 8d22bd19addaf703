---
- name: Try the proxy, and set the node to use it
  ringup.cluster.proxy:
  become: true
