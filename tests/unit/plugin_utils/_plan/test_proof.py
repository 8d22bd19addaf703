import pytest
from support.surveys import node, plan, provisioned

from plugins.plugin_utils._plan.mode import Mode


def test_the_roster_mentions_horovod_only_where_it_is_left_out():
    default, wanted, without = (plan(node(1, given)) for given in ({}, {"horovod": True}, {"horovod": False}))
    assert (default.stack, default.proof.horovod) == ({"mpi_prefix": None, "frameworks": []}, True)
    assert wanted.roster.digest == default.roster.digest
    assert (without.stack["horovod"], without.proof.horovod) == (False, False)


@pytest.mark.parametrize(
    ("installed", "given", "mode", "expected"),
    [
        (False, {}, Mode.SMOKE, False),
        (True, {}, Mode.DOCTOR, True),
        (False, {"frameworks": ["pytorch"]}, Mode.SMOKE, False),
        (False, {"horovod": True}, Mode.SMOKE, True),
        (True, {"horovod": False}, Mode.SMOKE, False),
        (False, {}, Mode.SITE, True),
    ],
)
def test_a_run_that_only_proves_follows_the_roster_unless_it_is_told(installed, given, mode, expected):
    made = plan(node(1, {"horovod": installed}))
    assert plan(provisioned(node(1, given), made), mode=mode).proof.horovod is expected
