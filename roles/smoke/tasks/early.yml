---
- name: Probe the network
  tags: [smoke]
  block:
    - name: Look at the SSH port, and listen where MPI and NCCL would
      ringup.cluster.observe:
        phase: prepare
        network_only: true
      become: "{{ _ringup_run.escalates }}"
      ignore_unreachable: true

    - name: Connect and log in to the other nodes
      ringup.cluster.observe:
        phase: exercise
        network_only: true
      become: "{{ _ringup_run.escalates }}"
      ignore_unreachable: true

    - name: Keep only whether links are broken, since the proof probes afresh
      ringup.cluster.observe:
        end_early_probe: true
      run_once: true
