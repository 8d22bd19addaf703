"""A user's shell and the small launch from it. bash is real; mpirun is a stand-in script that starts nothing."""

import os
import pwd
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.lab import ROOT

from plugins.module_utils._base import job_user, paths
from plugins.module_utils._checks.launch_trial import shells
from plugins.module_utils._checks.launch_trial import trial as launch_trial
from plugins.module_utils._checks.launch_trial.shells import deciding_line
from plugins.module_utils._checks.launch_trial.trial import SettingsFault, Targets, Trial
from plugins.module_utils._checks.mesh import logins
from plugins.module_utils._checks.mesh.probe import Login

HOME = "/home/ann"
# As Debian ships them.
STOCK = """\
/etc/environment:1:PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
/etc/profile:7:  PATH="/usr/local/bin:/usr/bin:/bin:/usr/local/games:/usr/games"
/etc/profile.d/ringup.sh:2:export PATH=/opt/ringup/bin:$PATH OMPI_ALLOW_RUN_AS_ROOT=1
"""


def bashrc(*lines):
    return STOCK + "".join(f"{HOME}/.bashrc:{number}:{line}\n" for number, line in enumerate(lines, 1))


@pytest.mark.parametrize(
    ("folder", "lines", "number"),
    [
        ("/opt/mpich/bin", ["export PATH=/opt/mpich/bin:$PATH", "export MANPATH=/opt/mpich/man"], 1),
        (f"{HOME}/mpi/bin", ["PATH=~/mpi/bin:$PATH", "# PATH=$HOME/mpi/bin:$PATH"], 1),
        (f"{HOME}/bin", ['PATH="${HOME}/bin:$PATH"', "cd $HOME"], 1),
        (f"{HOME}/conda/envs/a/bin", ['. "$HOME/conda/etc/profile.d/conda.sh"', "cd $HOME"], 1),
        (f"{HOME}/envs/a/bin", ["conda activate a", "cd $HOME"], 1),
        ("/opt/mpi/bin", [". /opt/mpi/env.sh", "export DOCS=/opt/mpich"], 1),
        ("/usr/bin", ["PATH=/usr/bin:$PATH", "PATH=$PATH:/snap/usr/bin"], 1),
        ("/apps/mpi/bin", ["ls", "module load mpi"], 2),
        ("", ["export OMPI_MCA_plm=slurm", "PATH=$PATH:/snap/bin"], 1),
        ("", ["PATH=/usr/bin:/bin"], 1),
        ("", [". ~/.work"], None),
    ],
)
def test_the_line_that_decides(folder, lines, number):
    assert deciding_line(bashrc(*lines), folder, HOME) == (f"{HOME}/.bashrc:{number}" if number else "")


@given(lines=st.lists(st.text(st.characters(exclude_characters="\n"), max_size=20), max_size=4), folder=st.text())
def test_only_a_place_is_ever_told_and_never_a_comment(lines, folder):
    text = bashrc(*lines, f"  # PATH={folder.replace(chr(10), '')} mpirun")
    places = [f"{HOME}/.bashrc:{number}" for number in range(1, len(lines) + 1)]
    assert deciding_line(text, folder, HOME) in ("", "/etc/environment:1", "/etc/profile:7", *places)


@given(folder=st.from_regex(r"(/[a-z.+(\[*]{1,6}){1,3}/bin", fullmatch=True), after=st.integers(0, 3))
def test_a_line_that_names_the_folder_outranks_all_guesses(folder, after):
    text = bashrc(f"PATH={folder}:$PATH", *["conda activate a", "alias m=mpirun", "PATH=/x"][:after])
    assert deciding_line(text, folder, HOME) == f"{HOME}/.bashrc:1"


MPIRUN = """\
#!/bin/sh
hosts=a,b,c
[ "$1" = -H ] && hosts=$2
{fault}
for host in $(echo $hosts | tr , ' '); do echo ringup-ran-on-$host; done
"""


class Account:
    def __init__(self, home):
        self.home = home
        me = pwd.getpwuid(os.geteuid())
        self.user = pwd.struct_passwd((me.pw_name, "x", me.pw_uid, me.pw_gid, "", str(home), "/bin/bash"))
        self.mpirun()
        self.at_prompt("")

    def mpirun(self, fault="", folder="ours"):
        path = self.home / folder / "mpirun"
        path.parent.mkdir(exist_ok=True)
        path.write_text(MPIRUN.format(fault=fault))
        path.chmod(0o755)

    def at_prompt(self, line):
        (self.home / ".bash_profile").write_text(f"PATH=~/ours:/usr/bin:/bin\ncase $- in *i*)\n{line}\n;; esac\n")

    def trial(self, everyone=None, timeout=20):
        return launch_trial._try(self.user, Targets("a", {"B": "b", "C": "c"}, everyone), timeout, quick=False)


@pytest.fixture
def account(tmp_path, monkeypatch):
    """No start-up file of this machine is read, no name is looked up and no login is tried."""

    def command(user, argv, env=None):
        if argv[0] == job_user.shell_of(user):
            argv = ["/bin/bash", "--noprofile", argv[1], f". ~/.bash_profile\n{argv[2]}"]
        return ["env", f"HOME={user.pw_dir}", *(f"{name}={value}" for name, value in (env or {}).items()), *argv]

    monkeypatch.setattr(job_user, "command", command)
    monkeypatch.setattr(paths, "JOB_BIN", str(tmp_path / "ours"))
    monkeypatch.setattr(shells, "_SYSTEM_FILES", ())
    monkeypatch.setattr(launch_trial, "fresh_logins", lambda *_: {})
    monkeypatch.setattr(launch_trial, "_resolves", lambda _: True)
    monkeypatch.setattr(logins, "log_in", lambda names, *_: [Login(peer, one[0]) for peer, one in names.items()])
    return Account(tmp_path)


@pytest.mark.parametrize("everyone", [None, ["A", "b", "c"]])
def test_a_good_launch_has_nothing_to_tell_even_under_a_talkative_profile(account, everyone):
    account.at_prompt("printf 'Welcome'")
    assert account.trial(everyone) == Trial()


def test_another_mpirun_at_the_prompt_is_told_with_its_line(account):
    account.mpirun(folder="conda")
    account.at_prompt("PATH=~/conda:$PATH")
    expected = Trial(f"{account.home}/conda/mpirun", f"{account.home}/.bash_profile:3")
    assert account.trial(["a", "b", "c"]) == expected


@pytest.mark.parametrize(("says", "lacks"), [("", True), ("/etc/ringup/hostfile", False)], ids=["conda", "wrapper"])
def test_another_mpirun_that_only_obeys_named_hosts_is_seen_to_lack_the_hostfile(account, says, lacks):
    account.mpirun(f"echo ringup-hostfile={says}", folder="other")
    account.at_prompt("PATH=~/other:$PATH")
    assert account.trial().lacks_hostfile == lacks


def test_a_bashrc_that_only_a_desktops_terminal_reads_is_looked_at(account):
    account.mpirun(folder="conda")
    (account.home / ".bashrc").write_text("PATH=~/conda:$PATH\n")
    trial = account.trial()
    assert (trial.other_mpirun, trial.start_up_line) == (f"{account.home}/conda/mpirun", f"{account.home}/.bashrc:1")


def test_the_prompt_of_a_shell_that_we_do_not_speak_is_not_said_to_be_tried(account):
    account.user = pwd.struct_passwd((*account.user[:6], "/usr/bin/fish"))
    assert not account.trial().at_prompt


TALKS = 'case "$*" in *b64decode*) {};; esac'


def test_ranks_talk_only_under_settings_of_the_users_own(account):
    account.mpirun(TALKS.format("exit 1"))
    (account.home / ".openmpi").mkdir()
    (account.home / ".openmpi/mca-params.conf").write_text("# btl = self\n")
    assert account.trial() == Trial()


def test_a_variable_that_keeps_ranks_apart_is_told_with_its_line_and_without_its_value(account):
    account.mpirun(TALKS.format('[ -z "$OMPI_MCA_btl" ] || exit 1'))
    account.at_prompt("export OMPI_MCA_btl=hunter2")
    place = f"OMPI_MCA_btl in {account.home}/.bash_profile:3"
    assert account.trial() == Trial(settings_fault=SettingsFault("it ended with status 1", [place], True))


@pytest.mark.parametrize(
    ("fault", "works_without"),
    [('[ ! -e "$HOME/.openmpi" ] || exit 1', True), ("exit 1", False), ("true", None)],
    ids=["its own", "a neighbour's", "harmless"],
)
def test_a_parameter_file_is_blamed_only_if_ranks_talk_without_it(account, fault, works_without):
    account.mpirun(TALKS.format(fault))
    (account.home / ".openmpi").mkdir()
    (account.home / ".openmpi/mca-params.conf").write_text("btl = self\n")
    expected = SettingsFault("it ended with status 1", [f"{account.home}/.openmpi/mca-params.conf"], works_without)
    assert account.trial().settings_fault == (None if works_without is None else expected)


def test_an_nccl_on_the_library_path_is_seen(account):
    (account.home / "libnccl.so.2").touch()
    account.at_prompt("export LD_LIBRARY_PATH=:/nonexistent:$HOME")
    assert account.trial().other_nccl == str(account.home)


def test_a_prompt_that_runs_no_command_is_no_pass_for_a_broken_launch(account):
    account.at_prompt("exec true")
    assert account.trial() == Trial(at_prompt=False)
    account.mpirun("exit 3")
    assert account.trial().error == "it ended with status 3"


def test_a_fault_of_the_prompt_alone(account):
    account.mpirun('[ -z "$OMPI_MCA_plm" ] || exit 1')
    account.at_prompt("export OMPI_MCA_plm=slurm")
    trial = account.trial()
    assert (trial.error, trial.works_in_script, trial.errors_with) == ("it ended with status 1", True, {})
    assert trial.start_up_line == f"{account.home}/.bash_profile:3"


def test_a_failure_is_narrowed_down_to_the_neighbour(account):
    account.mpirun("case $hosts in *c*) echo 'bash: line 1: orted: command not found' >&2; exit 127;; esac")
    trial = account.trial()
    assert trial.errors_with == {"C": "it ended with status 127\nbash: line 1: orted: command not found"}
    assert (trial.error_alone, trial.logins) == ("", [Login("C", "c")])


@pytest.mark.parametrize(("hosts", "where"), [("a", "a"), ("a,b,c,d", "a, b, c, d"), ("", "no node")])
def test_status_0_on_the_wrong_nodes_is_no_pass(account, hosts, where):
    account.mpirun(f'[ "$1" = -H ] || hosts={hosts}')
    trial = account.trial(["a", "b", "c"])
    assert (trial.misplaced, trial.error) == (True, f"it ran on {where}, not on a, b, c")


def test_one_bad_moment_is_no_fault(account):
    account.mpirun("mkdir ~/failed 2>/dev/null && exit 1")
    assert account.trial() == Trial()
    assert (account.home / "failed").exists()


def test_a_launch_that_hangs_is_ended_with_its_children(account):
    account.mpirun("setsid sleep 30 & echo $! > ~/pid; wait")
    launch = launch_trial._launch(account.user, "run", ["a"], True, True, 1)
    assert launch.error.startswith("it did not end within 1 s")
    child = Path("/proc", (account.home / "pid").read_text().strip(), "cmdline")
    assert not (child.exists() and child.read_bytes())


def test_a_missing_account_is_told_and_another_users_is_not_tried_without_root(monkeypatch):
    targets = Targets("a", {}, None)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    assert launch_trial.trials(["no such user"], targets, 1)["no such user"].no_account
    monkeypatch.setattr(os, "geteuid", lambda: pwd.getpwnam("nobody").pw_uid)
    assert launch_trial.trials(["root"], targets, 1) == {}


def test_on_a_foreign_cluster_the_prompt_is_compared_with_a_script(account, monkeypatch):
    monkeypatch.setattr(job_user, "lookup", lambda _: account.user)
    account.mpirun(folder="conda")
    assert launch_trial.compare_shells("ann") == Trial()
    account.at_prompt("PATH=~/conda:$PATH")
    assert launch_trial.compare_shells("ann").other_mpirun == f"{account.home}/conda/mpirun"


MODULE = """
import sys, time
from plugins.module_utils._base import hangup

hangup.watch()
print(hangup.has_gone(), flush=True)
for _ in range(500):
    if hangup.has_gone():
        sys.exit(7)
    time.sleep(0.01)
"""


@pytest.mark.parametrize("leave", [lambda one: one.stdout.close(), lambda one: one.terminate()], ids=["pipe", "signal"])
def test_a_module_sees_that_its_caller_has_gone_and_lives_to_clean_up(leave):
    with subprocess.Popen([sys.executable, "-c", MODULE], cwd=ROOT, stdout=subprocess.PIPE, text=True) as module:
        assert module.stdout.readline() == "False\n"
        leave(module)
        assert module.wait() == 7
