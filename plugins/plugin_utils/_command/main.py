"""The entry of `ringup`. Each branch imports only its own code, since every rank of a job starts through here."""

from __future__ import annotations

import sys


def main() -> int:
    words = sys.argv[1:]
    if words[:1] == ["_rank"]:
        from .rank.supervisor import supervise

        return supervise(address=words[2], port=int(words[3]))
    if words[:1] == ["_upkeep"]:
        from .upkeep.main import upkeep

        return upkeep(words[1:])
    if words[:1] == ["_answer"]:
        from .answers import answer

        return answer(words[1])
    from .front import carry_out

    return carry_out(words)
