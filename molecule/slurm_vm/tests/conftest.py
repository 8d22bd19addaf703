import pytest
from support.slurm import Slurm, add_users


@pytest.fixture(scope="session", autouse=True)
def slurm(lab):
    lab.patience = 3000
    add_users(lab)
    lab.play("site").passed()
    return Slurm(lab)
