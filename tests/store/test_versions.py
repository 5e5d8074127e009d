import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from wikitrace.format.citation import Citation
from wikitrace.format.page import parse_page
from wikitrace.format.refs import RunKey
from wikitrace.format.summary import Summary, Task, add_insight, parse_summary, render_summary
from wikitrace.store.merging.lines import both, merge_lines
from wikitrace.store.merging.versions import merge_file

RUN = RunKey("3fa9c2d41b7e", "undated")


def page(body="Do it.", evidence=(), against=(), front="status: active\n", rest=""):
    def cite(number):
        return Citation(RunKey(f"{number:012}", "undated"), "success", "observed", (2,), "a `b` [c]").render(
            "../"
        )

    sections = {"Evidence": evidence, "Against": against}
    listed = (
        f"\n## {name}\n" + "".join(cite(n) + "\n" for n in runs) for name, runs in sections.items() if runs
    )
    return f"---\n{front}---\n# Title\n\n{body}\n{''.join(listed)}{rest}"


def merged(base, ours, theirs):
    return merge_file("insights/page.md", base, ours, theirs)[0]


sides = st.tuples(*[st.sets(st.integers(0, 5)).map(sorted)] * 3)


@given(sides, sides)
def test_citations_merge_as_a_three_way_set_and_keep_their_section(evidence, against):
    result = parse_page(
        "", merged(*(page(evidence=e, against=a) for e, a in zip(evidence, against, strict=True)))
    )
    for found, versions in ((result.evidence, evidence), (result.against, against)):
        base, ours, theirs = map(set, versions)
        assert sorted(int(c.run.id) for c in found) == sorted((ours & theirs) | ((ours | theirs) - base))
    assert (result.body, result.proposed, result.problems) == ("Do it.", "", [])


@given(*[st.lists(st.sampled_from("abcdefg"), unique=True)] * 3)
def test_no_added_line_is_lost_and_one_sided_changes_pass_through(base, ours, theirs):
    assert merge_lines(base, ours, base, both) == ours and merge_lines(base, base, theirs, both) == theirs
    assert {*ours, *theirs} - set(base) <= set(merge_lines(base, ours, theirs, both))


words = st.lists(st.sampled_from(["one", "two", "three", "", "## Notes", "- item"]), max_size=4).map(
    "\n".join
)


@given(words, words, words)
def test_no_new_word_of_a_page_is_lost(base, ours, theirs):
    text = merged(page(base, [1]), page(ours, [1, 2]), page(theirs, [1, 3]))
    assert set(f"{ours} {theirs}".split()) - set(base.split()) - {"##"} <= set(text.split())
    assert len(parse_page("", text).evidence) == 3


def test_edits_to_different_lines_merge_and_other_bytes_stay():
    front = "status:   active  # mine\ntags: [a, b]\n"
    versions = (
        page(body, runs, front=front) for body, runs in (("a\nb", [1]), ("A\nb", [1]), ("a\nB", [1, 2]))
    )
    crlf = [text.replace("\n", "\r\n") for text in (*versions, page("A\nB", [1, 2], front=front))]
    assert merge_file("insights/page.md", *crlf[:3]) == (crlf[3], False)


def test_fields_merge_one_by_one_and_a_lost_value_is_proposed():
    base = page(front="status: candidate\nwhen: a\nhosts: x\nthin: why\n")
    ours = page(front="status: retired\nwhen: b\nhosts: x, y\n")
    theirs = page(front="status: active\nwhen: c\nhosts: z\nthin: why\nowner: me\n")
    result = parse_page("", merged(base, ours, theirs))
    assert result.front.fields == {"status": "retired", "when": "c", "hosts": ["z", "y"], "owner": "me"}
    assert result.proposed.endswith("when: b")


def test_a_proposal_with_headings_and_code_stays_in_its_section_and_is_made_once():
    ours = page("New.\n\n## Why\n```sh\n# a comment\n```")
    text = merged(page(), ours, page("Other."))
    result = parse_page("", text)
    assert result.body == "Other." and result.proposed.endswith("Why\n```sh\n# a comment\n```")
    assert merged(page(), ours, text) == text


def test_a_reviewed_proposal_does_not_come_back():
    waiting = "\n## Proposed\n### Title\nOld.\n"
    text = merged(page(rest=waiting), page(rest=waiting + "\n### Title\nNew.\n"), page())
    assert parse_page("", text).proposed == "### Title\nNew."


def summary(steps, *refs):
    text = render_summary(
        Summary(RUN, "Task", "success", "", steps, (Task("Task", 2, steps, "success", "Why."),))
    )
    for ref in refs:
        text = add_insight(text, ref, "Title")
    return text


def test_the_longer_summary_wins_unless_a_person_edited_the_other():
    result = parse_summary(RUN, merge_file(RUN.summary, None, summary(9, "a"), summary(5, "b"))[0])
    assert (result.steps, result.edited, result.insights) == (9, False, ("b", "a"))
    text = merge_file(RUN.summary, summary(5), summary(9), summary(5).replace("Why.", "Mine."))[0]
    assert "Mine." in text and parse_summary(RUN, text).steps == 9


@pytest.mark.parametrize(
    ("ours", "theirs", "values", "clash"),
    [
        ("a: [x]  # c\nb: 1\n", "a: [y]  # c\nb: 2\n", {"a": ["y", "x"], "b": 2}, False),
        ("a:\n  - x\nb: 1\n", "a: [y]  # c\nb: 1\n", {"a": ["y", "x"], "b": 1}, False),
        ("a: []  # c\nb: 3\n", "a: []  # c\nb: 2\n", {"a": [], "b": 2}, True),
    ],
)
def test_settings_join_their_lists_and_note_a_lost_value(ours, theirs, values, clash):
    text, clashed = merge_file("wikitrace.yaml", "a: []  # c\nb: 1\n", ours, theirs)
    assert (yaml.safe_load(text), clashed, "Also proposed: b: 3" in text) == (values, clash, clash)


def test_frontmatter_that_cannot_be_read_loses_nothing():
    base = page(front="key: k\n")
    assert merged(base, page(front="key: k\nwhen: [\n"), page("New.", front="key: k\n")) == page(
        "New.", front="key: k\nwhen: [\n"
    )
