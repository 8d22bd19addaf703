---
- name: Install the site's own choice of packages
  ringup.cluster.packages:
    component: system_packages
  become: true
  tags: [packages]
