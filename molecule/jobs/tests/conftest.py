from pathlib import Path

import pytest
from support.jobs import User


@pytest.fixture(scope="session")
def site(lab, cache):
    return lambda *arguments, **variables: lab.play("site", *arguments, ringup_cache_dir=str(cache), **variables)


@pytest.fixture(scope="session")
def installed(site):
    return site().passed()


@pytest.fixture(scope="session")
def alice(lab, installed):
    """Her programs lie in ~/work on node1. The first job that needs them pushes them."""
    lab.node1.put(f"{Path(__file__).parents[1]}/programs/.", "/home/alice/work")
    lab.node1.sh("chown -R alice: /home/alice/work")
    return User(lab, "alice")


@pytest.fixture(scope="session")
def bob(lab, installed):
    return User(lab, "bob")
