---
- name: Let the members through the firewall
  ringup.cluster.firewall_rules:
    kind: "{{ _ringup.changes.firewall.kind }}"
    zone: "{{ _ringup.changes.firewall.zone }}"
    address: "{{ _ringup.address }}"
    members: "{{ lookup('ringup.cluster.planned', 'addresses_to_send') }}"
    add: "{{ _ringup.changes.firewall.add }}"
    withdraw: "{{ _ringup.changes.firewall.withdraw }}"
  become: true
  when: _ringup.changes.firewall.add or _ringup.changes.firewall.withdraw
