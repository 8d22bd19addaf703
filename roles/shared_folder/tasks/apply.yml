---
- name: Share the folder
  become: true
  block:
    - name: Install NFS
      ringup.cluster.packages:
        component: shared_folder

    # Before the head withdraws it, so that the last writes arrive.
    - name: Unmount a folder that is no longer shared
      ringup.cluster.shared_folder:
        step: unmount

    - name: Export the folder from the head
      ringup.cluster.shared_folder:
        step: export

    - name: Mount it on the workers
      ringup.cluster.shared_folder:
        step: mount
