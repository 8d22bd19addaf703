---
# Written by `make docs` from the settings in plugins/plugin_utils and docs/generators/roles.py.
argument_specs:
  main:
    short_description: Prove the cluster with a real all-reduce
    description:
      - Checks each node's health, probes the ports and logins between the nodes, runs the all-reduce, and fails
        if the verdict is C(fail).
    options:
      ringup_timeout:
        description:
          - Seconds for one launch.
          - It must be the same on all nodes.
        type: int
        default: 60
      ringup_max_bytes:
        description:
          - The largest message of the sweep. It stops earlier where memory or the deadline would not allow it.
          - It must be the same on all nodes.
        type: int
        default: 268435456
      ringup_report_dir:
        description:
          - Where the playbooks write the report, relative to where the command was run.
          - It must be the same on all nodes.
        type: str
        default: reports/latest
      ringup_job_files:
        description:
          - Programs and data that C(doctor) expects at the same path, and with the same content, on every node.
          - It must be the same on all nodes.
        type: list
        elements: str
        default: []
      ringup_through_queue:
        description:
          - Where the nodes belong to a Slurm, or the role C(gridengine) has made its queue, launch as its jobs,
            so as to trample no other job.
          - It must be the same on all nodes.
        type: bool
        default: true
      ringup_queue_wait:
        description:
          - Seconds that such a job waits for its slots, before the cluster is reported as busy.
          - It must be the same on all nodes.
        type: int
        default: 300
      ringup_slurm_job_options:
        description:
          - More options for such a job in Slurm, where the site demands them, such as V(--account=ops) or V(--reservation=repairs).
          - It must be the same on all nodes.
        type: list
        elements: str
        default: []
      ringup_min_busbw:
        description:
          - Fail below this bus bandwidth, in GB/s, at the largest size. It applies to NCCL where there are GPUs,
            and else to MPI.
          - It must be the same on all nodes.
        type: float
      ringup_expect:
        description:
          - 'The least that a node must have: C(gpus), C(rdma_ports) that are active on the rails, and C(rdma_gbits)
            on each of those. With C(rdma_ports) at V(0), its RDMA adapters are left aside.'
        type: dict
        default: {}
      ringup_xid_actions:
        description:
          - 'What an Xid or an SXid calls for, by its number, in place of our table: V(ignore), V(warn), V(reset),
            V(reboot) or V(replace). C(site) stores it on the nodes for C(ringup health), with C(ringup_expect).'
        type: dict
        default: {}
      ringup_accept_minutes:
        description:
          - The length of the burn-in of C(accept).
          - It must be the same on all nodes.
        type: float
        default: 10
      ringup_accept_dcgm_level:
        description:
          - The level of C(dcgmi diag) in C(accept), where DCGM is installed. Level 1 takes seconds, 2 about two
            minutes, 3 a quarter of an hour and 4 over two hours. V(0) leaves it out.
          - It must be the same on all nodes.
        type: int
        default: 2
      ringup_deadline_factor:
        description:
          - Stretches the deadlines of the survey and the checks, for nodes that are slow by nature, as emulated
            ones are. C(ringup_timeout) stays as it is set.
          - It must be the same on all nodes.
        type: int
        default: 1
      ringup_test_busy_gpus:
        description:
          - Consent to test GPUs that are in use, and the links and rails of a node that runs jobs.
        type: bool
        default: false
      ringup_benchmark_max_bytes:
        description:
          - The largest message of C(benchmark).
          - It must be the same on all nodes.
        type: int
        default: 8589934592
      ringup_benchmark_timeout:
        description:
          - Seconds for one long sweep of C(benchmark).
          - It must be the same on all nodes.
        type: int
        default: 600
      ringup_nccl_tests:
        description:
          - The path of your own C(all_reduce_perf) on the head. C(benchmark) copies it to that path on the GPU
            nodes and runs it.
          - It must be the same on all nodes.
        type: str
