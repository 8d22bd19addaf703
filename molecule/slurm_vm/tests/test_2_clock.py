"""A clock that is off, which no container can have."""


def test_a_clock_that_slurm_refuses_is_named(lab):
    with lab.node3.broken("date --set='+20 minutes'", "date --set='-20 minutes'; systemctl restart munge slurmd"):
        played = lab.play("run_smoke").failed(("slurm-credential", ["node3"]))
    assert "ahead of its peers'" in played.finding("slurm-credential")["evidence"]
    assert [one["hosts"] for one in played.report["allreduce"]] == [["node1", "node2"]]
