"""Faults that the commands observe on the nodes. No line of a job's own shows them, so they have no clues."""

from __future__ import annotations

from ..model import Fault, Signature

RANK_STUCK = Signature(
    "rank-stuck",
    "rank 2 on node3 is in `load_batch`, train.py:41; the other 23 wait in `all_reduce`",
    "One rank does not reach the collective that the others wait in: it is busy elsewhere, it is stopped, or its node"
    " is frozen. [`ringup why`](why.md) and `doctor` report this of a job that still runs.",
    "Read the code at the place that is named. Continue a stopped rank with `kill -CONT PID`. If the node does not"
    " answer, take it out and restart the job.",
    (),
    fault=Fault.UNCLEAR,
)
LINK_DROPPED = Signature(
    "link-dropped",
    "eth1 lost its carrier while the job ran",
    "An Ethernet link of the node went down while the job ran. `ringup run` reports this from the node's counters.",
    "Reseat or replace the cable or the transceiver, and check the switch's port. `journalctl -k` there shows when the"
    " link went down, and `ethtool -S INTERFACE` counts its errors.",
    (),
    fault=Fault.HARDWARE,
)
OF_THE_RAILS = (
    Signature(
        "rdma-port-down",
        "The RDMA port mlx5_2 is DOWN (Polling), while 15 other nodes have theirs up.",
        "A port on [a rail](rdma.md) is down or missing, or no subnet manager has made it active. NCCL then does"
        " without it, or falls back to TCP.",
        "For Polling, reseat or replace the cable and check the switch's port. For Disabled, bring its interface up."
        " For INIT on all nodes, start a subnet manager. If the device is gone, read `dmesg | grep mlx5`.",
        (),
        fault=Fault.HARDWARE,
    ),
    Signature(
        "rdma-blocked",
        "No RDMA transfer gets through the RDMA port mlx5_0, though it is up.",
        "The port is active, but perftest moved nothing over it. NCCL would hang, or end with completion status 12.",
        "RoCE is UDP to port 4791: check firewalls, routes, VLANs and the switches' access lists. On InfiniBand, check"
        " the partition keys and the subnet manager's routes.",
        (),
        fault=Fault.UNCLEAR,
    ),
    Signature(
        "slow-rail",
        "In three measurements, the RDMA port mlx5_4 carried at most 215 Gb/s, against the rail's median of 385 Gb/s.",
        "A port has come up at a lower rate or width, or a port, a link or a whole rail carries less than it should."
        " One slow port slows every all-reduce that crosses it.",
        "For a port, check its cable and its PCIe link. For a rail, check the switches' uplinks and flow control.",
        (),
        severity="warning",
    ),
    Signature(
        "rdma-errors",
        "During the test, the errors of the RDMA port mlx5_1 grew: symbol_error by 42.",
        "A port's counters of physical errors grew during the test, or its transfers lost packets three times running.",
        "Clean, reseat or replace the cable or the transceiver. On RoCE, check that PFC and ECN match the switch's.",
        (),
        severity="warning",
    ),
    Signature(
        "rdma-firmware",
        "The firmware of mlx5_2 is 28.39.1002, and that of most such adapters is 28.41.1000.",
        "Adapters of one model run different firmware, as after a repair.",
        "Bring all to one version with the maker's tool, and reboot.",
        (),
        severity="warning",
    ),
    Signature(
        "arp-flux",
        "mlx5_0, mlx5_1 share the subnet 10.1.0.0/16, and any of them answers ARP for the others.",
        "With several RoCE ports in one subnet, a peer may learn the wrong port's hardware address. Transfers then"
        " fail at random, or all take one port.",
        "Give each rail a subnet of its own. Or set `arp_ignore=1`, `arp_announce=2` and `rp_filter=2`, and give each"
        " port a routing table with a rule for its address.",
        (),
        severity="warning",
    ),
)
OF_HEALTH = (
    Signature(
        "gpu-missing",
        "It has 7 GPUs, and ringup_expect asks for 8. It lacks GPU 5 (0000:9b:00.0).",
        "The node has fewer GPUs than `ringup_expect` asks for or than it had, which is an error; or fewer than its"
        " PCI bus lists or its like peers have, which is a warning.",
        "Reboot with a power cycle. Reseat or replace a GPU that stays away.",
        (),
        fault=Fault.HARDWARE,
    ),
    Signature(
        "gpu-needs-reset",
        'GPU 2 (0000:3b:00.0): the driver\'s recovery action is "Reset".',
        "The driver has met a fault that it cannot mend while it runs. As a warning: a change of the MIG mode waits.",
        "End the GPU's jobs and run `nvidia-smi -r -i BUS`, or reboot where the action says so.",
        (),
        fault=Fault.HARDWARE,
    ),
    Signature(
        "gpu-xid",
        "GPU 2 (0000:3b:00.0): since boot the kernel has logged Xid 62, a halt of the GPU's micro-controller.",
        "The kernel's log has [an Xid](health.md#xids) without a heading of its own. An application's own is only a"
        " remark.",
        "Reset the GPU or reboot, as the finding says. `ringup_xid_actions` overrides that.",
        (),
        fault=Fault.HARDWARE,
    ),
    Signature(
        "driver-hangs",
        "Its driver hangs: nvidia-smi gave no answer within 60 s.",
        "nvidia-smi does not come back from the driver, mostly since a GPU or its firmware has stopped.",
        "Reboot. `dmesg | grep Xid` names the GPU.",
        (),
        fault=Fault.HARDWARE,
    ),
    Signature(
        "gpu-throttled",
        "GPU 2 (0000:3b:00.0): its hardware has cut its clocks for heat.",
        "The GPU is slowed for heat or by the power brake. Under `accept`'s load, the hardware's own slowdown is an"
        " error.",
        "Check the fans, the airflow and the power supplies. Replace a GPU that alone is slowed.",
        (),
        severity="warning",
    ),
    Signature(
        "disk-read-only",
        "/var is read-only.",
        "The kernel has stopped writing to a file system after an error, or someone has remounted it.",
        "Look for I/O errors in `dmesg`. Check the file system and reboot, or replace the disk.",
        (),
        fault=Fault.HARDWARE,
    ),
    Signature(
        "clock-skew",
        "Its clock is at least 95 s ahead of its peers'.",
        "The node's clock is off. Logs then mislead, and schedulers refuse its credentials.",
        "Start a time service, and see in `timedatectl` that it has synchronised.",
        (),
        severity="warning",
    ),
)
OF_ACCEPTANCE = (
    Signature(
        "slow-gpu",
        "GPU 1 (0000:2a:00.0): in two measurements it reached at most 512 TFLOP/s, against 640 for its like peers.",
        "Under [`accept`](accept.md), a GPU multiplies or copies more slowly than its like peers, or than it did"
        " before. Below three quarters of its peers' rate that is an error.",
        "Check its cooling, its power limit and its clocks. Reset it, and replace it if it stays slow.",
        (),
        severity="warning",
    ),
    Signature(
        "gpu-pcie",
        "GPU 1 (0000:2a:00.0): under load its PCIe link has 8 lanes, and those of its like peers have 16.",
        "The GPU's link has come up narrow, or has to send many packets again.",
        "Reseat the card and its riser. Replace the riser, or else the card.",
        (),
        severity="warning",
    ),
    Signature(
        "burn-in-failed",
        "GPU 1 (0000:2a:00.0): the burn-in failed: cuCtxSynchronize: CUDA error 719, 'unspecified launch failure'.",
        "Under full load a GPU failed or hung, or its whole node fell silent.",
        "Reset the GPU, and replace it if it fails again. For a node, check its power supplies and its BMC's log.",
        (),
        fault=Fault.HARDWARE,
    ),
    Signature(
        "dcgm-failed",
        "GPU 1 (0000:2a:00.0): DCGM's test memory says Fail: A memory mismatch was detected on GPU 1.",
        "`dcgmi diag` has found a fault. One of the set-up, such as the persistence mode, is a warning.",
        "Follow DCGM's own text. Reset the GPU, and replace it if it fails again.",
        (),
        fault=Fault.HARDWARE,
    ),
)
OF_SERVICES = (
    Signature(
        "drained",
        "Slurm has it as IDLE+DRAIN, so nothing was launched there: ringup: gpu-ecc: GPU 1 has failed to remap a row.",
        "Slurm starts no job on the node. A reason that begins with `ringup:` is from [its own checks](draining.md).",
        "Mend what the reason names, and run `scontrol update nodename=NODE state=resume`.",
        (),
        severity="warning",
    ),
    Signature(
        "slurm",
        "Its slurmd does not run.",
        "A daemon of [Slurm](slurm.md) does not run or answer, or Slurm does not take the test's job. `site` also"
        " refuses under this id what would overwrite or break a Slurm.",
        "`journalctl -u slurmd` on the node and `journalctl -u slurmctld` on the controller tell why. Where a job needs"
        " an account or a partition, set `ringup_slurm_job_options`.",
        (),
    ),
    Signature(
        "slurm-conf",
        "Its slurm.conf differs from that of node1, node3, in nodename.",
        "Slurm needs the same file on all nodes. Comments and spaces do not count.",
        "Put one file on all nodes, and restart slurmctld and every slurmd.",
        (),
        severity="warning",
    ),
    Signature(
        "slurm-gres",
        "Slurm's count of GPUs there is 8, but the node has 7.",
        "Jobs are granted a GPU that is not there. If Slurm has fewer than the node, that is a warning.",
        "See whether a GPU has gone. If not, correct `Gres=` in slurm.conf, and gres.conf.",
        (),
    ),
    Signature(
        "shared-folder",
        "/data/shared is not mounted.",
        "A node cannot use [the shared folder](shared-folder.md), or `site` refuses it.",
        "See `journalctl -u ringup-shared-folder` on a worker, and `exportfs -v` on the head.",
        (),
    ),
)
SIGNATURES = (RANK_STUCK, LINK_DROPPED, *OF_THE_RAILS, *OF_HEALTH, *OF_ACCEPTANCE, *OF_SERVICES)
