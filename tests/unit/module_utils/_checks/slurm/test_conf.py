"""Two files differ only where Slurm would read them differently."""

from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._checks.slurm import conf

WORD = st.sampled_from(["pmix", "gpu[01-04,9]", "Gres=gpu:8", "/var/spool", "a,b", "Reason=\\#3"])
LINES = st.lists(st.tuples(st.sampled_from(["nodename", "slurmuser", "mpidefault"]), st.lists(WORD, min_size=1)))


def plain(lines):
    return [(keyword, " ".join(words)) for keyword, words in lines]


@given(LINES, st.randoms(use_true_random=False))
def test_comments_spaces_case_and_wrapping_make_no_difference(lines, chance):
    text = ""
    for keyword, words in lines:
        text += chance.choice(["", "\n", "# NodeName=old\n", "  "]) + chance.choice([keyword, keyword.upper()])
        text += chance.choice(["=", " = "]) + chance.choice([" ", "\t", " \\\n   ", " \\ # more\n"]).join(words)
        text += chance.choice(["\n", "\r\n", "  # why\n"])
    assert conf.parse(text) == plain(lines)


@given(LINES, WORD)
def test_one_more_line_shows_under_its_own_keyword_alone(lines, word):
    before, after = conf.digests(plain(lines)), conf.digests([*plain(lines), ("nodename", word)])
    assert [name for name in after if after[name] != before.get(name)] == ["nodename"]


@given(st.text())
def test_any_text_gives_lines_that_read_back(text):
    lines = [(keyword, rest) for keyword, rest in conf.parse(text) if keyword.isascii() and "\\" not in rest]
    assert conf.parse("".join(f"{keyword}={rest}\n" for keyword, rest in lines)) == lines


def test_included_files_count_and_a_circle_of_them_ends(tmp_path):
    (tmp_path / "slurm.conf").write_text("SlurmUser=root\nInclude site.conf\ninclude missing.conf\n")
    (tmp_path / "site.conf").write_text(f"SlurmUser=slurm\nInclude {tmp_path}/site.conf\n")
    assert conf.value(list(conf.read(str(tmp_path / "slurm.conf"))), "slurmuser") == "slurm"
