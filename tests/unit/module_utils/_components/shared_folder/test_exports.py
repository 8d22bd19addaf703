from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._components.shared_folder.exports import Export, parse

SITE = r"""
# /commented *(rw)
/srv/www/  -sync,rw server @trusted \
   @external(ro)  # the rest
"/my data" (ro)
/a\040b 2001:db8::/64(rw,fsid=0)
/bare
"""


def test_the_forms_of_the_manual():
    assert parse(SITE) == [
        Export("/srv/www", "server", "sync,rw"),
        Export("/srv/www", "@trusted", "sync,rw"),
        Export("/srv/www", "@external", "sync,rw,ro"),
        Export("/my data", "*", "ro"),
        Export("/a b", "2001:db8::/64", "rw,fsid=0"),
        Export("/bare", "*", ""),
    ]


@settings(derandomize=True, max_examples=200, database=None)
@given(st.text('/ab "\\()#-,*\n047'))
def test_no_text_hides_the_line_after_it(text):
    assert parse(f"{text}\n\n/last 10.0.0.2/32(rw)\n")[-1] == Export("/last", "10.0.0.2/32", "rw")
