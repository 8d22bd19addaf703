---
- name: Install OpenSSH
  ringup.cluster.packages:
    component: ssh
  become: true
  tags: [packages]
