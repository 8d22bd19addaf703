from plugins.module_utils._checks.job_view import mca
from plugins.module_utils._checks.job_view.model import ENVIRONMENT

# Lines of Open MPI 4.1.4's ompi_info. The home, and the line with a secret, are made up.
TOLD = """ompi:version:full:4.1.4
mca:pml:ucx:version:"component:4.1.4"
mca:mca:base:param:mca_base_env_list:value:TOKEN=hunter2
mca:mca:base:param:mca_base_env_list:source:environment
mca:btl:tcp:param:btl_tcp_if_include:value:d0
mca:btl:tcp:param:btl_tcp_if_include:source:environment
mca:btl:tcp:param:btl_tcp_if_exclude:value:lo
mca:btl:tcp:param:btl_tcp_if_exclude:source:file (/home/ann/.openmpi/mca-params.conf:1)
mca:oob:tcp:param:oob_tcp_if_exclude:value:
mca:oob:tcp:param:oob_tcp_if_exclude:source:default
mca:coll:tuned:param:coll_tuned_bcast_algorithm:value:ignore
mca:coll:tuned:param:coll_tuned_bcast_algorithm:source:default
"""


def test_each_value_comes_with_its_place():
    found = mca.parse(TOLD)
    assert found.values == {"btl_tcp_if_include": "d0", "btl_tcp_if_exclude": "lo", "oob_tcp_if_exclude": ""}
    assert found.places == {
        "btl_tcp_if_include": ENVIRONMENT,
        "btl_tcp_if_exclude": "/home/ann/.openmpi/mca-params.conf",
    }
    assert (found.has_ucx, mca.parse("").has_ucx) == (True, False)


def test_the_launchers_lists_are_read_in_its_order(tmp_path):
    own, system = tmp_path / "own", tmp_path / "system"
    own.write_text("# prte_if_include = no\nprte_if_exclude = lo\n")
    system.write_text("prte_if_exclude = docker0\nprte_if_include = a\nprte_if_include = b\n")
    files = [str(own), str(system)]
    assert mca.prte_lists({}, files) == {"prte_if_include": ("b", str(system)), "prte_if_exclude": ("lo", str(own))}
    assert mca.prte_lists({"PRTE_MCA_prte_if_exclude": "x"}, files)["prte_if_exclude"] == ("x", ENVIRONMENT)
