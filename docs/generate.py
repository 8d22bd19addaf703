"""Write the files that follow from the code: the roles' argument specs and parts of the manual."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from docs.generators import argument_specs, footprint_table, troubleshooting, variables
from docs.generators.roles import ALL_VARIABLES, ROLES

ROOT = Path(__file__).resolve().parents[1]


def generated_files() -> dict[str, str]:
    specs = {f"roles/{role}/meta/argument_specs.yml": argument_specs.text(role) for role in ROLES}
    return {
        **specs,
        "docs/variables.md": variables.page(),
        "docs/troubleshooting.md": troubleshooting.page(),
        "docs/security.md": footprint_table.security_page((ROOT / "docs/security.md").read_text()),
    }


def check_roles() -> None:
    """Without this, a role or a variable that ROLES does not know would silently go undocumented."""
    existing = {path.parent.name for path in ROOT.glob("roles/*/meta")}
    named = {variable.role for variable in ALL_VARIABLES.values()}
    if undescribed := sorted((existing | named) - set(ROLES)):
        sys.exit(f"docs/generators/roles.py does not describe {', '.join(undescribed)}. Add an entry to ROLES.")
    if missing := sorted(set(ROLES) - existing):
        sys.exit(f"docs/generators/roles.py describes {', '.join(missing)}, but roles/ has no such role with a meta/.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file is out of date")
    only_check = parser.parse_args().check
    check_roles()
    stale = []
    for name, text in generated_files().items():
        path = ROOT / name
        if not only_check:
            path.write_text(text)
        elif not path.exists() or path.read_text() != text:
            stale.append(name)
    if stale:
        sys.exit(f"Out of date: {', '.join(stale)}. Run `make docs`.")


if __name__ == "__main__":
    main()
