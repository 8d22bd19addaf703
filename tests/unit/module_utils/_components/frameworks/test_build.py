import pytest

from plugins.module_utils._components.frameworks import build, cuda_fit


@pytest.mark.parametrize(("cores", "gib", "jobs"), [(2, 24, 2), (64, 16, 6), (8, 1, 1)])
def test_the_build_fits_cores_and_memory(cores, gib, jobs):
    assert build.jobs(cores, gib * 2**30) == jobs


@pytest.mark.parametrize(
    ("flags", "lacking"),
    [("sm_75 sm_80 sm_90", ["7.0", "12.0"]), ("sm_70 sm_86 compute_90", []), ("", ["7.0", "8.9", "12.0"])],
)
def test_gpus_that_a_pytorch_cannot_run_on(flags, lacking):
    assert cuda_fit.unsupported(["7.0", "8.9", "12.0"], flags) == lacking
