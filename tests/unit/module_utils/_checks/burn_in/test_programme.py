"""A node's load tests, with real workers, against stand-ins for nvidia-smi, libcuda and cuBLAS."""

import sys
import threading
import time

import pytest
from support import native, smi_reports

from plugins.module_utils._base import remote_code
from plugins.module_utils._checks.burn_in import programme, sampling
from plugins.module_utils._checks.burn_in.gpu.products import side_for
from plugins.module_utils._checks.burn_in.model import Programme
from plugins.module_utils._checks.burn_in.steps import WORKER_MODULES
from plugins.module_utils._checks.health.model import Card

WORKER = [sys.executable, "-I", "-S", "-c", remote_code.program(WORKER_MODULES, "main")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    native.standin_gpu_libraries(folder)
    native.standin_cublas(folder)
    (folder / "report").write_text(smi_reports.report(*map(smi_reports.gpu, range(3))))
    (folder / "nvidia-smi").write_text(f'#!/bin/sh\n[ "$1" != -q ] || cat {folder}/report\n')
    (folder / "nvidia-smi").chmod(0o755)
    return folder


@pytest.fixture
def tests(folder, monkeypatch):
    def make(seconds=0.6, **settings):
        monkeypatch.setenv("PATH", f"{folder}:/usr/bin:/bin")
        monkeypatch.setenv("LD_LIBRARY_PATH", str(folder))
        for name, value in {"MEMORY": str(2**20), **settings}.items():
            monkeypatch.setenv(f"STANDIN_{name}", value)
        return programme.LoadTests(Programme(seconds, dcgm_level=0), WORKER)

    return make


def finished(tests):
    tests.run(lambda: None)
    assert (tests.result.unable, tests.result.given_up) == ({}, "")
    return tests.result.gpus


def test_one_wrong_element_one_stuck_bit_and_a_lost_copy_each_show_on_their_own_gpu(tests):
    wrong, stuck, garbling = finished(tests(WRONG="GPU-a-0", STUCK="GPU-a-1", GARBLE="GPU-a-2"))
    assert [[one.wrong for one in gpu.burns] for gpu in (wrong, stuck, garbling)] == [[1, 1], [0, 0], [0, 0]]
    assert [gpu.memory.wrong for gpu in (wrong, stuck, garbling)] == [0, 1, 0]
    assert stuck.memory.first_wrong.startswith("1 bit in the page at 0x")
    assert 0.9 * 2**20 < stuck.memory.bytes < 2**20
    assert [gpu.copies[0].garbled for gpu in (wrong, garbling)] == [[], ["0000:00:00.0", "0000:01:00.0"]]
    assert wrong.burns[0].product == "128x128x256 FP16, cuBLAS 12.9.1"
    # The stand-in takes 10 ms for each.
    assert 0 < wrong.burns[0].tflops <= 2 * 128 * 128 * 256 / 0.010 / 1e12


def test_a_gpu_that_fails_or_hangs_stops_no_other(tests, monkeypatch):
    monkeypatch.setattr(programme, "SILENCE", 5)
    failing, hanging, sound = finished(tests(ECC="GPU-a-0", HANG="GPU-a-1"))
    assert (
        failing.failure == "the burn-in failed: cuCtxSynchronize: CUDA error 214, 'uncorrectable ECC error encountered'"
    )
    assert hanging.failure == "the burn-in failed: it gave no sign of work for 5 s"
    assert (sound.failure, len(sound.burns), len(sound.copies)) == ("", 2, 2)


def test_a_login_that_starts_nothing_says_nothing_against_a_gpu(tests):
    made = tests()
    made._command = ["sh", "-c", "echo This account is not available; exit 1"]
    made.run(lambda: None)
    assert [gpu.failure for gpu in made.result.gpus] == [""] * 3
    assert made.result.unable["burn"].endswith("it ended with status 1: This account is not available")


def test_stopping_ends_the_workers(tests):
    made = tests(seconds=600)
    threading.Thread(target=made.run, args=(lambda: None,), daemon=True).start()
    deadline = time.monotonic() + 30
    while len(made.figures()["tflops"]) < 3 and time.monotonic() < deadline:
        time.sleep(0.1)
    assert len(made.figures()["tflops"]) == 3
    made.stop()
    time.sleep(0.5)
    assert made.figures()["tflops"] == []


@pytest.mark.parametrize(("mebibytes", "side"), [(81559, 8192), (15360, 8192), (1998, 4096)])
def test_the_product_fits_the_card(mebibytes, side):
    assert side_for(mebibytes * 2**20) == side


def test_a_counter_that_starts_again_still_shows_its_growth():
    cards = [Card(0, "", corrected=count, sm_mhz=mhz) for count, mhz in ((50, 300), (60, 1500), (0, 1400), (7, 1450))]
    found = sampling.summary(cards[0], cards[1:], cards[1:])
    assert (found.corrected, found.sm_mhz, found.samples) == (17, 1450, 3)
