import pytest

from plugins.plugin_utils._components.gpu.nccl import NcclChoice, NcclOffers, choose_nccl, last_release, wheel_name
from plugins.plugin_utils._diagnosis.findings import RefusedError

OLD, EXACT, LATER = "2.27.7-1+cuda13.0", "2.28.3-1+cuda13.0", "2.30.4-1+cuda13.2"
TWELVE, DEBIAN = "2.30.7-1+cuda12.9", "2.22.3-1-1"
INDEX = [OLD, EXACT, LATER, TWELVE]
WHEELS = ["2.9.9", "2.27.5", "2.28.9", "2.31.0rc1"]


def view(packages=INDEX, wheels=None, installed=None):
    return NcclOffers(packages, wheels, installed)


@pytest.mark.parametrize(
    ("cuda", "views", "pinned", "version"),
    [
        ("13.0", [view()], None, EXACT),
        ("13.1", [view()], None, EXACT),
        ("13.3", [view()], None, LATER),
        ("12.6", [view()], None, TWELVE),
        ("13.0", [view()], "2.27", OLD),
        ("13.0", [view()], "2.30.4", LATER),
        ("13.0", [view(), view([OLD, LATER])], None, OLD),
        ("13.0", [view(installed=OLD), view()], None, OLD),
        ("13.0", [view([], installed=OLD), view()], None, OLD),
        ("13.0", [view(installed=OLD), view([EXACT])], None, EXACT),
        ("13.0", [view(installed=TWELVE)], None, EXACT),
        ("13.0", [view(installed=OLD)], "2.28", EXACT),
        ("13.0", [view(installed="2.27.5")], None, "2.27.5"),
        ("13.0", [view(wheels=WHEELS)], None, EXACT),
        ("13.0", [view([TWELVE, DEBIAN], WHEELS)], None, "2.28.9"),
        ("13.0", [view(wheels=WHEELS)], "2.27.5", "2.27.5"),
        ("13.0", [view([], WHEELS), view([])], None, None),
        ("13.0", [view()], "2.2", None),
    ],
)
def test_choice(cuda, views, pinned, version):
    choice = choose_nccl(cuda, dict(zip("ab", views, strict=False)), pinned)
    assert (choice and choice.version) == version
    assert not choice or choice.kind == ("apt" if "+" in version else "wheel")


def test_the_distribution_s_package_counts_when_asked_for():
    choice = choose_nccl("12.4", {"a": view([DEBIAN])}, None, distribution_packages=True)
    assert choice == NcclChoice("apt", DEBIAN, "2.22.3")


@pytest.mark.parametrize(
    ("other", "pinned", "hosts"), [([], None, ["b"]), ([OLD], None, ["a", "b"]), ([OLD], "2.27", ["a"])]
)
def test_a_refusal_says_what_is_offered(other, pinned, hosts):
    with pytest.raises(RefusedError, match=r"2\.28\.3-1\+cuda13\.0 on a") as refusal:
        choose_nccl("13.0", {"a": view([EXACT], []), "b": view(other, [])}, pinned)
    assert refusal.value.findings[0].hosts == hosts


def test_wheel_name():
    assert wheel_name("13.0") == "nvidia-nccl-cu13"


def test_gpus_before_pascal_get_the_last_nccl_with_their_kernels():
    offers = {"a": NcclOffers(["2.28.3-1+cuda12.9", "2.27.7-1+cuda12.9"], None, "2.28.3-1+cuda12.9")}
    assert choose_nccl("12.9", offers, None, last=last_release(["5.2", "7.0"])).release == "2.27.7"
    assert choose_nccl("12.9", offers, None, last=last_release(["6.0"])).release == "2.28.3"


def test_the_distributions_nccl_does_not_go_with_cuda_13():
    offers = {"a": NcclOffers(["2.22.3-1-1"], ["2.28.3"], None)}
    chosen = [choose_nccl(cuda, offers, None, distribution_packages=True).version for cuda in ("12.4", "13.1")]
    assert chosen == ["2.22.3-1-1", "2.28.3"]
