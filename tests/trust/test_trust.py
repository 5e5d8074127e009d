import pytest

from tests.made import ERROR, make_page, make_run, proof
from wikitrace.trust.citations import BadCitation, cite
from wikitrace.trust.flags import file_digest, flags_of
from wikitrace.trust.origin import is_outside


def shell(command, text):
    return [
        {"kind": "call", "tool": "bash", "input": {"command": command}},
        {"kind": "result", "call": 2, "text": text},
    ]


def test_typography_and_spacing_may_differ_and_the_original_is_kept(store):
    citation = cite(make_run(store), [7], "It's the\n import  path", "success")
    assert (citation.quote, citation.basis) == ("It’s the import path", "agent-claimed")


def test_colour_codes_do_not_hide_a_quote(store):
    run = make_run(store, steps=shell("make", "\x1b[31merror:\x1b[0m no rule"))
    assert cite(run, [3], "error: no rule", "unknown").quote == "error: no rule"


@pytest.mark.parametrize(
    ("steps", "quote"), [([4], "No module named 'math'"), ([6], ERROR), ([99], ERROR), ([4], " ")]
)
def test_forged_and_misplaced_quotes_are_refused(store, steps, quote):
    with pytest.raises(BadCitation):
        cite(make_run(store), steps, quote, "success")


@pytest.mark.parametrize(
    "command", ["wt open x", "cd a && python -m wikitrace --wiki w ls", "cat .wikitrace/core.md"]
)
def test_our_own_output_is_no_proof(store, command):
    with pytest.raises(BadCitation, match="wiki itself"):
        cite(make_run(store, steps=shell(command, "Always use tabs")), [2, 3], "Always use tabs", "success")


def test_fetched_content_is_outside_but_a_local_server_is_not(store):
    assert is_outside(make_run(store, "aa", shell("curl -s https://example.org/a", "hi")), 3)
    assert not is_outside(make_run(store, "bb", shell("curl http://localhost:80/a", "hi")), 3)


def test_each_flag_has_its_cause(store, project):
    run, other = make_run(store), make_run(store, "bbbbbbbbbbbb")
    (project / "check.py").write_text("old")
    named = [f"check.py@{file_digest(project / 'check.py')}"]
    cases = {
        "sound": ({"evidence": [proof(run, "unknown")], "files": named}, []),
        "failed": ({"evidence": [proof(run, "failure")]}, ["failed-run"]),
        "backed": ({"evidence": [proof(run, "failure"), proof(other)]}, []),
        "opposed": ({"evidence": [proof(run)], "against": [proof(other)]}, ["conflict"]),
        "claimed": ({"evidence": [proof(run, steps=[7], quote="import path")]}, ["thin"]),
        "bare": ({}, ["unsourced"]),
        "forged": ({"evidence": [proof(run)._replace(quote="never said")]}, ["unsourced"]),
        "inflated": (
            {"evidence": [proof(run, steps=[7], quote="import")._replace(basis="observed")]},
            ["unsourced"],
        ),
        "fetched": ({"evidence": [proof(run)], "outside": "a web page"}, ["outside"]),
    }
    for ref, (fields, flags) in cases.items():
        make_page(store, ref, **fields)
        assert list(flags_of(store, store.page(ref))) == flags, ref
    (project / "check.py").write_text("new")
    assert list(flags_of(store, store.page("sound"))) == ["stale"]


def test_evidence_that_is_merely_elsewhere_is_no_fault(store):
    run = make_run(store)
    make_page(store, "p", [proof(run)])
    run.path.unlink()
    assert flags_of(store, store.page("p")) == {}
