from plugins.module_utils._base import job_user
from plugins.module_utils._checks.launch_trial import shells
from plugins.module_utils._checks.launch_trial.own_settings import OwnSettings


def test_each_variable_is_placed_from_one_reading_of_the_start_up_files(monkeypatch):
    readings = ["/etc/profile:3:UCX_TLS=rc\n/h/.bashrc:7:export UCX_TLS=tcp\n/h/.bashrc:9:# OMPI_MCA_btl=self\n"]
    monkeypatch.setattr(shells, "_start_up_files", lambda _: readings.pop())
    places = OwnSettings(["UCX_TLS", "OMPI_MCA_btl"], ["/h/mca-params.conf"]).places(job_user.lookup(None))
    assert places == ["/h/mca-params.conf", "UCX_TLS in /h/.bashrc:7", "OMPI_MCA_btl in the login"]
