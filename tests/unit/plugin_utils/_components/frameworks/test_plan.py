from dataclasses import replace

import pytest
from support.surveys import node, plan, refusal, settings, who

from plugins.module_utils._base.errors import NodeError
from plugins.module_utils._launch.training import RankTiming, TrainingResult
from plugins.module_utils._survey.facts import Environment, PciDevice, Platform
from plugins.module_utils._transfer.cargo import sha256
from plugins.plugin_utils._checks.launches.scaling import curve, rank_counts, straggler
from plugins.plugin_utils._components.frameworks import recipes
from plugins.plugin_utils._run.cache import Cache

UBUNTU = Platform("Ubuntu", "24.04", "x86_64")


def member(number, gpu=None, variables=None, **facts):
    pci = [PciDevice("a", "10de", gpu, "030200")] if gpu else []
    return node(number, {"frameworks": ["pytorch"], **(variables or {})}, pci=pci, **{"platform": UBUNTU, **facts})


def plans(*nodes):
    return [one.changes.horovod.frameworks[0] for one in plan(*nodes).nodes.values()]


@pytest.mark.parametrize(
    ("gpus", "requirement", "capabilities"),
    [
        ([None], "torch==2.13.0+cpu", None),
        ([None, "2330"], "torch==2.13.0", "90"),
        (["2901", "1db6"], "torch==2.10.0", "70,100"),
        (["1bb1", "2330"], "torch==2.7.1", "61,90"),
    ],
)
def test_the_build_fits_the_clusters_gpus(gpus, requirement, capabilities):
    made = plans(*(member(number, gpu) for number, gpu in enumerate(gpus)))
    assert len({one.recipe.key for one in made}) == 1
    assert made[0].recipe.candidates[0].requirement == requirement
    assert made[0].recipe.build_variables.get("HOROVOD_BUILD_CUDA_CC_LIST") == capabilities
    assert [gpu for gpu, one in zip(gpus, made, strict=True) if one.builds] == [next(filter(None, gpus), None)]


def test_gpus_that_no_pytorch_spans_are_refused():
    assert who(refusal(plan, member(1, "1bb1"), member(2, "2901")).findings) == [("horovod-build", ["node1", "node2"])]


def test_a_users_index_is_the_only_one():
    recipe = plans(member(1, variables={"pip_index_url": "https://index.example/simple"}))[0].recipe
    assert {one.extra_index for one in recipe.candidates} == {None}


def test_each_kind_has_one_builder_and_the_flags_that_all_its_nodes_have():
    other = Platform("Ubuntu", "22.04", "x86_64")
    made = plans(member(1, cpu_flags=["avx", "fma"]), member(2, cpu_flags=["avx"], cores=64), member(3, platform=other))
    assert [one.builds for one in made] == [False, True, True]
    assert made[0].recipe.build_variables["HOROVOD_BUILD_ARCH_FLAGS"] == "-mavx"
    assert made[0].recipe.key == made[1].recipe.key != made[2].recipe.key


def test_a_node_that_joins_gets_the_versions_of_the_others():
    have = {"pytorch": Environment(plans(member(1))[0].recipe.key, "/e", ["numpy==1.0"])}
    assert [(one.needed, one.pins) for one in plans(member(1, environments=have), member(2))] == [
        (False, ["numpy==1.0"]),
        (True, ["numpy==1.0"]),
    ]


def test_horovod_is_compiled_again_for_another_framework_but_not_for_another_package():
    recipe = plans(member(1))[0].recipe
    key = recipe.horovod_key({"torch-2.13.0-x.whl": "a"})
    assert replace(recipe, packages=["six"]).horovod_key({"torch-2.13.0-x.whl": "a", "six-1-x.whl": "b"}) == key
    assert recipe.horovod_key({"torch-2.13.0-x.whl": "other"}) != key
    assert replace(recipe, target={**recipe.target, "patches": "other"}).horovod_key({"torch-2.13.0-x.whl": "a"}) != key
    assert plans(member(1, variables={"pytorch_version": "2.12.1"}))[0].recipe.key != recipe.key


def test_requirements_in_one_string():
    assert settings(pip_packages="a>=1,<2, b[x,y],c").pip_packages == ["a>=1,<2", "b[x,y]", "c"]
    assert "ringup_pip_packages" in str(refusal(settings, pip_packages=["--index-url=x"]))


def test_the_cache_serves_only_whole_wheels(tmp_path):
    (tmp_path / "source").write_text("wheel")
    cache, checksum = Cache(str(tmp_path / "cache")), sha256(str(tmp_path / "source"))
    with pytest.raises(NodeError, match="whole"):
        cache.add("a-1-x.whl", checksum, lambda target: open(target, "w").close())
    cache.add("a-1-x.whl", checksum, (tmp_path / "source").rename)
    cache.save("key", {"a-1-x.whl": checksum})
    assert cache.find("key") == cache.find("key", ["a==1"]) == {"a-1-x.whl": checksum}
    assert cache.find("key", ["a==2"]) is None
    cache.path(checksum).write_text("rotten")
    assert cache.find("key") is None


@pytest.mark.parametrize(("total", "counts"), [(1, [1]), (3, [1, 2, 3]), (8, [1, 2, 4, 8])])
def test_the_benchmark_doubles_up_to_all_ranks(total, counts):
    assert rank_counts(total) == counts


def timings(*parts):
    return [RankTiming(rank, f"node{rank}", 10, *part) for rank, part in enumerate(parts)]


def test_efficiency_is_against_one_process_without_horovod():
    results = [
        TrainingResult(True, "m", timings((0, 1, 0.25), (0, 1, 0.25)), None, ""),
        TrainingResult(False, "m", timings((0, 1, 0)), None, ""),
    ]
    assert [(one.images_per_second, one.efficiency) for one in curve(results)] == [(10, 1), (16, 0.8)]


def test_only_a_rank_that_the_others_wait_for_is_named():
    assert straggler(timings((0, 1, 0.3), (0, 1.2, 0.1), (0, 1.1, 0.2))) is None
    assert straggler(timings((0, 1, 5), (0, 1, 5))) is None
    found = straggler(timings((0, 1, 2), (2, 1, 0), (0, 1, 2)))
    assert (found.hosts, "2000 of them waiting for input" in found.evidence) == (["node1"], True)


def test_a_head_of_another_kind_without_gpus_gets_the_cpu_build():
    made = plans(member(1, platform=Platform("Debian", "12", "x86_64")), member(2, "2330"))
    assert [(one.recipe.target["cuda"], one.builds) for one in made] == [("", True), ("13.0", True)]


def test_tensorflow_gets_its_cuda_and_only_one_tensorflow():
    assert plans(member(1, "2330", {"frameworks": ["tensorflow"]}))[0].recipe.target["cuda"] == "12.9"
    recipe = plans(member(1, variables={"frameworks": ["tensorflow"]}))[0].recipe
    assert (recipe.candidates[0].requirement, recipe.alone) == ("tensorflow-cpu==2.22.0", ["tf-keras==2.22.*"])


def test_only_a_platform_with_gcc_14_gets_its_patch():
    common = recipes.patches()
    assert recipes.patches("Debian 12 x86_64") == recipes.patches("Ubuntu 24.04 aarch64") == common
    for platform in ("Debian 13 x86_64", "Ubuntu 26.04 x86_64"):
        assert recipes.patches(platform).keys() - common.keys() == {"7-flatbuffers-span.patch"}
