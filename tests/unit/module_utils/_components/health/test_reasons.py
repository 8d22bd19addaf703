from hypothesis import given, settings
from hypothesis import strategies as st
from support.standin_scontrol import StandinScontrol

from plugins.module_utils._components.health import reasons
from plugins.module_utils._schedulers.slurm.control import parse_nodes

PIECES = st.sampled_from(['"', "\n", " [root@now]", "\nNodeName=node9 State=IDLE", " : ", "x" * 150])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.one_of(st.text(), PIECES)).map("".join))
def test_any_evidence_gives_a_short_reason_that_is_known_again(evidence):
    reason, slurm = reasons.for_finding("gpu-ecc", evidence), StandinScontrol(1)
    slurm.call("scontrol", "update", "NodeName=node1", "State=DRAIN", f"Reason={reason}", seconds=1)
    (node,) = parse_nodes(slurm.call("scontrol", "--all", "show", "nodes", seconds=1).stdout)
    assert reasons.is_drained_for(node, reason)
    assert reasons.is_drained_by_a_check(node)
    assert len(reason) < 250
