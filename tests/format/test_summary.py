from wikitrace.format.markup import escape, with_refs
from wikitrace.format.refs import RunKey
from wikitrace.format.summary import Summary, Task, add_insight, parse_summary, render_summary

KEY = RunKey("3fa9c2d41b7e", "undated")
TASKS = (
    Task("Fix the tests", 2, 9, "failure", f"It gave up at {KEY.link([8])}.", ("Files: `a.py`",)),
    Task("Push", 10, 10, "unknown", ""),
)
SUMMARY = Summary(KEY, "Fix the tests", "failure", "the source's reward", 10, TASKS, "tau-bench", "007")


def test_a_summary_reads_back_whole():
    text = add_insight(render_summary(SUMMARY), "a/b (c)", "Do `this` [now]")
    assert parse_summary(KEY, text) == SUMMARY._replace(insights=("a/b (c)",))
    assert add_insight(text, "a/b (c)", "Again") == text
    assert render_summary(SUMMARY, text) == text


def test_a_persons_words_break_the_seal_but_line_endings_do_not():
    text = render_summary(SUMMARY)
    assert parse_summary(KEY, text.replace("gave up", "was stopped")).edited
    assert not parse_summary(KEY, text.replace("\n", "\r\n")).edited


def test_links_become_refs_and_escapes_go():
    words = "see [x](javascript:y) <b> `[a](b)` *"
    assert with_refs(f"{escape(words)} {KEY.link([7, 12])}") == f"{words} 3fa9c2d4:7,12"
