"""Reading what scontrol says of nodes."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.standin_slurm import StandinSlurm, node_record

from plugins.module_utils._schedulers.slurm import control
from plugins.module_utils._survey.slurm_facts import SlurmNode

NAMES = st.from_regex(r"[a-z][a-z0-9-]{0,12}", fullmatch=True)
WORDS = st.sampled_from(["bad", "DIMM", "State=IDLE", "NodeName=x", "Gres=gpu:9", "[a]", "ops@site", "Xid 79:", "é"])
FLAGS = st.lists(st.sampled_from(["DRAIN", "CLOUD", "NOT_RESPONDING", "POWERED_DOWN", "COMPLETING"]), unique=True)
NODES = st.builds(
    SlurmNode,
    name=NAMES,
    hostname=NAMES,
    states=st.tuples(st.sampled_from(["IDLE", "MIXED", "DOWN"]), FLAGS).map(lambda pair: [pair[0], *pair[1]]),
    reason=st.lists(WORDS, max_size=4).map(" ".join),
    cpus=st.just(2),
    gpus=st.integers(0, 16),
    partitions=st.lists(NAMES, max_size=3),
)


def printed(one):
    gres = f"gpu:h100:{one.gpus}(S:0-1)" if one.gpus else "(null)"
    return node_record(one.name, "+".join(one.states), one.reason, gres, one.hostname, ",".join(one.partitions))


@given(st.lists(NODES, max_size=4))
def test_nodes_are_read_back_whatever_their_reasons_say(nodes):
    nodes = [replace(one, states=[*one.states, "DRAIN"]) if one.reason else one for one in nodes]
    assert control.parse_nodes("".join(map(printed, nodes))) == nodes


@given(st.integers(0, 800), st.text(max_size=30))
def test_a_damaged_record_does_not_spoil_the_one_before(at, noise):
    text = node_record("node1", "MIXED") + "NodeName=node2 " + node_record("node2")[15:at] + noise
    assert control.parse_nodes(text)[0] == SlurmNode("node1", "node1", ["MIXED"], "", 2, 0, ["main"])


@pytest.mark.parametrize(
    ("state", "meaning"),
    [
        ("IDLE", []),
        ("IDLE+PLANNED", []),
        ("IDLE+CLOUD+POWERED_DOWN", []),
        ("MIXED", ["allocated"]),
        ("ALLOCATED+DRAIN", ["allocated", "out_of_service"]),
        ("IDLE*", ["out_of_service"]),
        ("DOWN+NOT_RESPONDING", ["out_of_service"]),
        ("IDLE+DRAIN+INVALID_REG", ["out_of_service"]),
        ("IDLE+RESERVED", ["reserved"]),
        ("IDLE+MAINTENANCE+RESERVED", ["reserved"]),
    ],
)
def test_what_a_state_means(state, meaning):
    (node,) = control.parse_nodes(node_record("node1", state))
    assert [word for word in ("allocated", "out_of_service", "reserved") if getattr(node, f"is_{word}")] == meaning


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["gpu", "shard", "mps", "gpumem", "vgpu"]),
            st.sampled_from(["", ":a100", ":2080", ":1g.5gb", ":nvidia_h100_80gb_hbm3", ":gpu", ":t4:no_consume"]),
            st.integers(0, 800),
            st.sampled_from(["", "(S:0)", "(S:0-1)", "(S:0,2)"]),
        )
    )
)
def test_only_gpus_are_counted_among_the_generic_resources(entries):
    text = ",".join(f"{name}{kind}:{count}{sockets}" for name, kind, count, sockets in entries) or "(null)"
    assert control.gpu_count(text) == sum(count for name, _, count, _ in entries if name == "gpu")


@pytest.fixture
def slurm(monkeypatch):
    own = control.os.uname()
    monkeypatch.setattr(control.os, "uname", lambda: type(own)((own[0], "node2.example", *own[2:])))
    return StandinSlurm(monkeypatch)


def test_a_node_asks_only_for_itself(slurm):
    assert (control.own_node().name, [call[-1] for call in slurm.calls]) == ("node2", ["node2"])


@pytest.mark.parametrize("others", [{}, {"node2": {"hostname": "elsewhere"}}])
def test_a_node_is_found_by_its_host_name_before_slurms_name(slurm, others):
    slurm.nodes = {**others, "gpu-7": {"hostname": "NODE2.lan"}}
    assert control.own_node().name == "gpu-7"


def test_an_unknown_node_is_told_from_a_silent_controller(slurm):
    del slurm.nodes["node2"]
    assert control.own_node() is None
    slurm.is_down = True
    with pytest.raises(control.NoAnswerError, match="Unable to contact"):
        control.own_node()


@pytest.mark.parametrize(("state", "reason"), [("IDLE", ""), ("IDLE+NOT_RESPONDING", ""), ("IDLE+DRAIN", "firmware")])
def test_the_reason_of_a_resumed_node_no_longer_counts(state, reason):
    text = f"NodeName=node3 Arch=x86_64\n   State={state}\n   Reason=firmware [root@2031-01-02T03:04:05]\n"
    assert [one.reason for one in control.parse_nodes(text)] == [reason]
