import pytest
import yaml
from hypothesis import assume, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from wikitrace.format.citation import Citation, parse_citation
from wikitrace.format.frontmatter import parse_front, render_front, set_field
from wikitrace.format.page import add_line, parse_page
from wikitrace.format.refs import RunKey
from wikitrace.format.text import one_line, strip_controls

CITATION = Citation(RunKey("3fa9c2d41b7e", "2026-12-25"), "success", "observed", (4, 5, 6, 7), "No module")
ODD = {
    "comments": "---\n# keep me\ntitle: 'comments'\nzip: 01234\nflag: no\nver: 1.10\ntags: [a, b]\n---\n",
    "colon": "---\ntitle: Fix: the thing\n---\n",
    "broken": "---\ntitle: [unclosed\n\tbad: tab\n---\n",
    "unclosed": "---\ntitle: unclosed\n",
    "list": "---\n- a\n- b\n---\n",
    "crlf": "\ufeff---\r\ntitle: crlf\r\n---\r\n",
    "conflict": "---\n<<<<<<< HEAD\ntitle: a\n=======\ntitle: b\n>>>>>>> other\n---\n",
    "alias": "---\na: &x [1]\nb: *x\n---\n",
    "twice": "---\nwhen: a\nwhen: b\n---\n",
    "bare": "",
}


def test_a_citation_is_written_as_the_format_says():
    assert CITATION.render("../../") == (
        "- [3fa9c2d4](../../summaries/2026-12-25/3fa9c2d41b7e.md) success, observed, "
        "[steps 4-7](../../trajectories/2026-12-25/3fa9c2d41b7e.jsonl#L4-L7): `No module`"
    )


@given(st.text(alphabet="`*_[]()<>\\'\" a\né", min_size=1), st.sets(st.integers(1, 40), min_size=1))
def test_any_quote_survives_in_a_code_span(quote, steps):
    assume(quote.strip())
    citation = CITATION._replace(quote=one_line(strip_controls(quote)), steps=tuple(sorted(steps)))
    line = citation.render("../")
    assert parse_citation(line) == citation
    assert MarkdownIt().parseInline(line)[0].children[-1].content == citation.quote


def test_one_sentence_is_an_active_page():
    page = parse_page("a/b", "Never push to main.\n")
    assert (page.title, page.status, page.problems) == ("Never push to main.", "active", [])


def test_headings_in_code_are_not_sections():
    page = parse_page("p", "```sh\n# comment\n## Against\n```\n# Title\nText\n")
    assert (page.title, page.objections) == ("Title", [])
    assert "## Against" in page.body


@pytest.mark.parametrize("name", ODD)
def test_odd_pages_stay_readable_and_keep_their_bytes(name):
    text = ODD[name] + "\nA hand edit: oddword.\n"
    grown = add_line(text, "Evidence", CITATION.render("../"))
    page = parse_page(name, grown)
    assert grown.startswith(text)
    assert "oddword" in page.body
    assert [citation.quote for citation in page.evidence] == ["No module"]
    assert bool(page.problems) == (name not in ("comments", "crlf", "bare"))


def test_problems_name_their_line():
    assert parse_page("p", "---\nwhen: x\ntitle: Fix: it\n---\n").problems[0][0] == 3
    assert parse_page("p", ODD["conflict"]).problems[0][0] == 2
    assert parse_page("p", "# T\n\ncaf\udce9\n").problems == [
        (3, "this is not UTF-8: save the file as UTF-8")
    ]


def test_scalars_stay_text():
    assert parse_front(ODD["comments"]).fields == {
        "title": "comments", "zip": "01234", "flag": "no", "ver": "1.10", "tags": ["a", "b"],
    }  # fmt: skip


def test_setting_a_field_touches_only_its_line():
    before = "\ufeff---\r\n# mine\r\nstatus: candidate  # for now\r\n"
    before += "hosts:\r\n  - codex\r\nzip: 01234\r\n---\r\nText\r\n"
    assert set_field(before, "status", "active") == before.replace("candidate", "active")
    assert set_field(before, "hosts", None) == before.replace("hosts:\r\n  - codex\r\n", "")
    assert set_field(before, "seen", 11) == before.replace("01234\r\n", "01234\r\nseen: 11\r\n")
    assert set_field("Text\n", "seen", 2) == "---\nseen: 2\n---\nText\n"
    assert set_field(ODD["broken"], "seen", 2) == ODD["broken"]


@given(st.text(alphabet="no01:#'\"[]-é ,\\{&*", min_size=1))
def test_what_we_write_reads_the_same_with_and_without_yaml(value):
    text = render_front({"when": value, "hosts": [value, "b"]})
    assert parse_front(text).fields == yaml.safe_load(text[4:-4]) == {"when": value, "hosts": [value, "b"]}


def test_a_line_joins_its_own_section():
    text = "# T\n\n## Evidence\n- one\n\n## Notes\nMine.\n"
    assert add_line(text, "Evidence", "- two") == text.replace("- one\n", "- one\n- two\n")
