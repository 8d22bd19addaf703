---
- name: Let the members through the firewall
  ringup.cluster.firewall_rules:
  become: true
