"""Write the pages that follow from the code. With --check, only say whether they are current."""

from __future__ import annotations

import importlib
import json
import re
import sys
from pathlib import Path
from typing import Any

import yaml

DOCS = Path(__file__).resolve().parent
_TROUBLESHOOTING = """\
# Troubleshooting

Give `explain` the log of any job. It needs no inventory and contacts no node.

```console
$ ansible-playbook ringup.cluster.explain -e ringup_log=job.log
```

It prints one finding for each cause, the likeliest first, with the line that shows it, the host at fault where the log
names it, and the fix. The same goes to report.json in `ringup_report_dir`. An error makes the exit status non-zero. A
log with nothing wrong gets the verdict `warn`, never `pass`, because reading a log proves nothing of a cluster.

The file is read as a stream, so it may have any size and encoding, and may be gzipped. Passwords and tokens of the
common forms are masked in what is quoted. In a play, `job.stderr | ringup.cluster.explain` gives the same findings.

A hang that prints nothing leaves nothing to explain. Run the job again with `NCCL_DEBUG=INFO`, or examine the cluster
with [the doctor](doctor.md).

Each heading below is a finding's `id`, and its message is one of several wordings that are recognised. `make docs`
writes this page from the signatures in `plugins/plugin_utils/_diagnosis/explain/signatures`."""


def _prose(description: str | list[str]) -> str:
    text = description if isinstance(description, str) else " ".join(description)
    return re.sub(r"\b[COV]\((.*?)\)", r"`\1`", text).replace("|", "\\|")


def _row(name: str, option: dict[str, Any]) -> str:
    default = option.get("default")
    shown = "" if default is None else f"`{default if isinstance(default, str) else json.dumps(default)}`"
    return f"| `{name}` | {option['type']} | {shown} | {_prose(option['description'])} |"


def variables() -> str:
    lines = [
        "# Variables",
        "",
        "Only the list of hosts is required. `make docs` writes this page from the roles' argument specs.",
    ]
    for path in sorted(DOCS.parent.glob("roles/*/meta/argument_specs.yml"), key=lambda p: (p.parts[-3] != "plan", p)):
        spec = yaml.safe_load(path.read_text())["argument_specs"]["main"]
        lines += ["", f"## Role `{path.parts[-3]}`", "", f"{spec['short_description']}. {_prose(spec['description'])}"]
        if spec.get("options"):
            lines += ["", "| Variable | Type | Default | Meaning |", "|---|---|---|---|"]
            lines += [_row(name, option) for name, option in spec["options"].items()]
    return "\n".join(lines) + "\n"


def troubleshooting() -> str:
    sys.path.insert(0, str(DOCS.parent))
    sections = importlib.import_module("plugins.plugin_utils._diagnosis.explain.catalogue").SECTIONS
    unknown = importlib.import_module("plugins.plugin_utils._diagnosis.explain.signatures.general").UNKNOWN
    parts = [_TROUBLESHOOTING]
    for title, signatures in {**sections, "Anything else": [unknown]}.items():
        parts.append(f"## {title}")
        for one in signatures:
            note = "" if one.severity == "error" else f" This is a {one.severity}."
            parts += [f"### {one.id}", f"```text\n{one.example}\n```", one.cause + note, f"**Fix:** {one.fix}"]
    return "\n\n".join(parts) + "\n"


def main() -> None:
    for name, text in {"variables.md": variables(), "troubleshooting.md": troubleshooting()}.items():
        if "--check" not in sys.argv:
            (DOCS / name).write_text(text)
        elif (DOCS / name).read_text() != text:
            sys.exit(f"docs/{name} is out of date. Run `make docs`.")


if __name__ == "__main__":
    main()
