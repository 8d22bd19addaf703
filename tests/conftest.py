import pytest
from hypothesis import settings

from plugins.module_utils._base.footprint import EVERYTHING, Folder, Footprint, Group
from plugins.module_utils._components import guard

# The same examples on every machine, however busy it is.
settings.register_profile("steady", deadline=None, derandomize=True, database=None)
settings.load_profile("steady")


@pytest.fixture(scope="session", autouse=True)
def allow_temporary_folders(tmp_path_factory):
    """Let node-side code write into pytest's temporary folders, which are in no component's footprint."""
    folder = Folder(str(tmp_path_factory.getbasetemp()), EVERYTHING)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(guard, "FOOTPRINTS", (*guard.FOOTPRINTS, Footprint("tests", [Group("", [folder])])))
        yield
