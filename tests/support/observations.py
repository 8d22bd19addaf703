"""`Observations` made by hand, from the results that a test cares about."""

from plugins.module_utils._checks.gpu_state.steps import GPU_STATE
from plugins.module_utils._checks.job_view.model import Machine
from plugins.module_utils._checks.job_view.steps import EXAMINE, Examination
from plugins.module_utils._checks.launch_trial.steps import TRIAL, TrialRequest, Trials
from plugins.module_utils._checks.launch_trial.trial import Targets
from plugins.module_utils._checks.launches.steps import ALLREDUCE, TRAINING
from plugins.module_utils._checks.link_speed.steps import MEASURE
from plugins.module_utils._checks.mesh.steps import PROBE
from plugins.module_utils._checks.ports.steps import PORT, Holders
from plugins.module_utils._launch.launch import Launch
from plugins.module_utils._launch.result import Host
from plugins.plugin_utils._checks.observations import Observations, StepRequest


def _examinations(views, machines):
    """Each host has examined itself."""
    return {
        host: Examination({host: views[host]} if host in views else {}, {}, machines.get(host, Machine()))
        for host in {**views, **machines}
    }


def _trial_requests(hosts, users):
    targets = {host: Targets(host, {}, None, "python3", []) for host in hosts}
    return {host: StepRequest(host, TrialRequest(list(users), targets[host], 20), 60) for host in hosts}


def _launch_requests(hosts):
    if not hosts:
        return {}
    launch = Launch(hosts=[Host(name, name, name, 1) for name in hosts], run_id="run", timeout=120)
    return {"mpi 1": StepRequest(hosts[0], launch, 180, "mpi 1")}


def observed(
    nodes,
    plan,
    *,
    members=None,
    port_holders=(),
    probes=(),
    gpus=(),
    views=(),
    machines=(),
    trials=(),
    trial_users=(),
    sweeps=(),
    launched=(),
    trainings=(),
    speeds=None,
    **fields,
):
    """The mappings go by host, and `trials` then by user. The first of `launched` has started the sweeps."""
    names = [one.name for one in nodes]
    results = {
        PORT.name: {host: Holders(listeners) for host, listeners in dict(port_holders).items()},
        PROBE.name: dict(probes),
        GPU_STATE.name: dict(gpus),
        EXAMINE.name: _examinations(dict(views), dict(machines)),
        TRIAL.name: {host: Trials(by_user) for host, by_user in dict(trials).items()},
        ALLREDUCE.name: {f"{one.allreduce.backend} 1": one for one in sweeps},
        TRAINING.name: {f"{number:02}": one for number, one in enumerate(trainings)},
        MEASURE.name: {names[0]: speeds} if speeds else {},
    }
    requests = {TRIAL.name: _trial_requests(trials, trial_users), ALLREDUCE.name: _launch_requests(launched)}
    return Observations(
        members=members or names,
        plan=plan,
        nodes={one.name: one for one in nodes},
        requests=requests,
        results=results,
        **{"mode": plan.mode, **fields},
    )
