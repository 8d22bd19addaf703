"""Tables of processes as a node of Slurm's has them."""

import os
import subprocess
import sys

from plugins.module_utils._checks.running_jobs import processes
from plugins.module_utils._checks.running_jobs.processes import Process
from plugins.module_utils._checks.running_jobs.rank_processes import rank_processes
from plugins.module_utils._checks.running_jobs.slurm_steps import SlurmStep

# Above any real pid.
BASE = 2**23
ORTED = 'orted -mca ess "slurm" -mca orte_hnp_uri "1197080576.0;tcp://10.0.0.1:38765"'


def parts(*rows):
    table = {
        BASE + pid: Process(
            BASE + pid, BASE + parent, 0, line.split()[0], line.split(), 0.0, slurm_step=(*step, None)[0]
        )
        for pid, parent, line, *step in rows
    }
    return [(one["launcher"], one["slurm_job"], len(one["ranks"])) for one in processes.parts(table, "a")]


def test_the_tasks_of_srun_are_ranks_and_the_script_that_waits_for_them_is_none():
    script = [(1, 0, "slurmstepd: [7.batch]"), (2, 1, "sh slurm_script"), (3, 2, "srun python t.py")]
    step = [(4, 0, "slurmstepd: [7.0]"), (5, 4, "python t.py"), (6, 4, "python t.py"), (7, 6, "python t.py")]
    assert parts(*script, *step) == [("srun", "7", 2)]
    assert parts(*script[:2]) == [("job script", "7", 1)]


def test_a_step_that_holds_mpiruns_daemon_is_counted_once():
    launcher = [(1, 0, "slurmstepd: [7.batch]"), (2, 1, "mpirun python t.py"), (3, 2, f"srun {ORTED}")]
    daemon = [(4, 0, "slurmstepd: [7.0]"), (5, 4, ORTED), (6, 5, "python t.py")]
    assert parts(*launcher, *daemon) == [("mpirun", "7", 0), ("mpirun", "7", 1)]


def test_our_own_step_and_slurms_placeholders_are_no_job():
    asking = [(1, 0, "slurmstepd: [7.1]"), (2, 1, "/bin/sh -c eval ringup-step a"), (3, 2, "ringup _answer look")]
    extern = [(4, 0, "slurmstepd: [7.extern stepmgr]"), (5, 4, "sleep 100000000"), (6, 0, "slurmstepd infinity")]
    assert parts(*asking, *extern) == []


def test_where_slurmstepd_is_hidden_the_variables_tell_the_step():
    step = SlurmStep("7", "0")
    assert parts((5, 4, "bash run.sh", step), (6, 5, "python t.py", step)) == [("srun", "7", 1)]


def test_a_real_task_has_slurms_number():
    """A shell under the title of a slurmstepd stands in for it."""
    task = f"{sys.executable} -c 'print(flush=True); input()'; true"
    env = {"SLURM_PROCID": "2", "SLURM_NTASKS": "3", "PATH": os.environ["PATH"]}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["slurmstepd: [7.0]", "-c", task], executable="/bin/sh", env=env, **pipes) as daemon:
        daemon.stdout.readline()
        table = processes.processes()
        (part,) = (one for one in processes.parts(table, "a") if one["root"] == daemon.pid)
        found = [(one.rank, one.size) for one in rank_processes(part, table)]
        daemon.communicate(b"\n")
    assert (part["id"], found) == ("7.0", [(2, 3)])
