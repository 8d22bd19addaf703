---
cluster:
  hosts:
    node4:
      ansible_port: 22314
  vars:
    ringup_frameworks: []
    ringup_example_data: false
    ringup_cuda_toolkit: false
    ringup_max_bytes: 262144
    ringup_accept_minutes: 0.15
    # To mount a full disk and a read-only one.
    ringup_lab_capabilities: [SYS_ADMIN]
    ringup_lab_volumes:
      - /var/tmp/ringup-molecule-gpus/{{ inventory_hostname }}/pci:/sys/bus/pci/devices
      - /var/tmp/ringup-molecule-gpus/{{ inventory_hostname }}/module:/sys/module
