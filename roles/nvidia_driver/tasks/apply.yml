---
- name: Set up the driver
  when: _ringup_gpu is not none
  become: true
  tags: [packages]
  block:
    - name: Install the driver and hold its packages
      ringup.cluster.nvidia_driver:
        driver: "{{ _ringup_gpu.driver }}"
      when: _ringup_gpu.driver is not none

    - name: Load the driver and start its services
      ringup.cluster.nvidia_activate: &activate
        kept: "{{ _ringup_gpu.driver is none or _ringup_gpu.driver.kept }}"
        services: "{{ _ringup_gpu.services }}"
        nvlink5: "{{ _ringup_gpu.nvlink5 }}"
      register: _ringup_activated

    - name: Reboot into the driver
      when: _ringup_activated.reboot_for | length > 0 and _ringup_gpu.may_reboot and not ansible_check_mode
      block:
        - name: Reboot
          ansible.builtin.reboot:
            msg: Reboot for the NVIDIA driver, by ringup.cluster
            # Large GPU servers take that long to train their memory and links.
            reboot_timeout: 1800
            # The start of pid 1 as well, since a container keeps its host's boot id.
            boot_time_command: cat /proc/sys/kernel/random/boot_id; cut -d ' ' -f 22 /proc/1/stat
          # The module may wait twice for reboot_timeout, and sets no limit for a command that hangs on the node.
          timeout: 3900

        - name: Load the driver and start its services, after the reboot
          ringup.cluster.nvidia_activate: *activate
