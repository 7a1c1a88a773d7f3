"""What the page is given, for forms that the real agents' tests do not meet."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from termdrive import Entry
from termdrive.server.markup import tools, views

_OURS = (
    "a b blockquote br code dd del details div dl dt em h3 h4 h5 h6 hr i li ol p pre s span strong"
)
_ALSO_OURS = "summary table tbody td th thead tr ul"
_PIECES = ["<img src=x>", "<script>", '"', "[a](", "![a](", "http://a", ")", "```", "\n", "|", "-"]


@given(st.lists(st.sampled_from(_PIECES)).map("".join))
def test_no_text_becomes_an_element_or_an_attribute(text):
    tool = Entry.of_tool("t", text, {"file_path": text, "content": text, text: [text]}, text)
    for entry in (Entry("a", "assistant", text), Entry("u", "user", text), tool):
        shown = views.entry(entry, set(), "/")["html"]
        for tag, rest in re.findall(r"<(\w+)([^>]*)>", shown):
            assert tag in f"{_OURS} {_ALSO_OURS}".split()
            assert re.fullmatch(r'( (class|href|title|target|rel|tabindex)="[^"]*")*( /)?', rest)


@pytest.mark.parametrize(
    "input",
    [
        {"filePath": "/p/a.py", "oldString": "old", "newString": "new"},
        {"path": "/p/a.py", "old_str": "old", "new_str": "new"},
        {"changes": [{"path": "/p/a.py", "diff": "@@ -1 +1 @@\n-old\n+new\n"}]},
        {"filepath": "/p/a.py", "diff": "Index: a\n===\n--- a\n+++ a\n@@ -1 +1 @@\n-old\n+new"},
    ],
)
def test_each_agents_edit_is_a_diff(input):
    shown = tools.describe(input, "/p")
    assert re.findall(r"line (added|removed)\">(.*)", shown) == [
        ("removed", "-old"),
        ("added", "+new"),
    ]
    assert ">a.py<" in shown


def test_nothing_that_is_approved_is_hidden():
    patch = "--- a/one\n+++ b/one\n@@ -1 +1 @@\n-1\n+2\n--- a/two\n+++ b/two\n@@ -1 +1 @@\n-3\n+4"
    input = {"command": "ls \u202e\x1b[8m", "dangerouslyDisableSandbox": True, "patch": patch}
    shown = html.unescape(re.sub("<.*?>", "", tools.describe(input, "/p")))
    for words in ("\\u202e", "\\x1b[8m", "dangerouslyDisableSandbox", "b/one", "b/two"):
        assert words in shown
