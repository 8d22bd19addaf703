import re
import stat

from support.lab import ROOT

from plugins.plugin_utils._command.upkeep import metrics
from plugins.plugin_utils._command.upkeep.result import Result
from plugins.plugin_utils._diagnosis.findings import error


def test_findings_of_one_kind_share_a_series_and_labels_are_escaped():
    findings = [error('a"b\\c\nd', ["node1"], f"GPU {index}", "") for index in range(8)]
    lines = metrics.text_of(Result(findings=findings), 10).splitlines()
    assert [line for line in lines if line.startswith("ringup_health_findings")] == [
        r'ringup_health_findings{id="a\"b\\c\nd",severity="error"} 8'
    ]


def test_the_example_alerts_use_only_metrics_that_are_written():
    used = set(re.findall(r"ringup_health_\w+", (ROOT / "examples/prometheus/alerts.yml").read_text()))
    assert used
    assert used <= set(re.findall(r"# TYPE (\w+)", metrics.text_of(Result(), 10)))


def test_the_file_is_open_to_all_and_replaces_a_link_without_following_it(tmp_path):
    other, own = tmp_path / "other", tmp_path / "ringup.prom"
    other.write_text("kept")
    own.symlink_to(other)
    metrics.write(str(own), "new\n")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"other": "kept", "ringup.prom": "new\n"}
    assert stat.S_IMODE(own.lstat().st_mode) == 0o644
