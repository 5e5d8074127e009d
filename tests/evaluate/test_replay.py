import pytest

from tests.evaluate.runs import BROKEN, MENDED, lines
from wikitrace.evaluate.replay import replay
from wikitrace.format.steps import dump_line


def day(number):
    return f"2026-01-{number:02}T00:00:00Z"


def test_only_the_past_teaches_and_nothing_is_stored(wt, project):
    runs = [
        lines("fine without", (BROKEN[0], "ok", False), MENDED, start=day(9)),
        lines("later", BROKEN, start=day(5)),
        lines("meanwhile", BROKEN, start=day(3)),
        lines("teacher", BROKEN, MENDED, start=day(2), end={"time": day(4)}),
        lines("earlier", BROKEN, start=day(1)),
    ]
    (project / "runs.jsonl").write_bytes(b"".join(runs))
    told = wt("eval", "replay", "runs.jsonl", "--json").data
    marks = [
        [error[name] for name in ("repeat", "recovered", "answered", "warned")] for error in told["errors"]
    ]
    assert marks == [[0, 0, 0, 0], [1, 0, 0, 0], [1, 0, 0, 0], [1, 1, 1, 1]]
    assert (told["fine_calls"], told["needless"], told["known_answered"]) == (3, 1, 1)
    assert "PYTHONPATH=src" in wt("eval", "replay", "runs.jsonl").output
    assert [path.name for path in project.iterdir()] == ["runs.jsonl"]


def asking(number, *sentences):
    steps = [{"kind": "run", "session": f"s{number}", "start": day(number)}]
    for text in sentences:
        steps += [{"kind": "user", "text": text}, {"kind": "assistant", "text": "Done."}]
    return b"".join(map(dump_line, steps))


def test_it_counts_what_came_up_again_and_when_memory_spoke_first(wt, project):
    tasks = ["Rename the parser.", "Speed up uploads.", "Translate the menu.", "Drop old browsers."]
    runs = [asking(n, task, "Open the pull request as a draft.") for n, task in enumerate(tasks, 1)]
    runs += [
        lines("stuck", BROKEN, start=day(5)),
        lines("teacher", BROKEN, MENDED, start=day(6)),
        lines("pupil", BROKEN, MENDED, start=day(7)),
    ]
    (project / "runs.jsonl").write_bytes(b"".join(runs))
    report = wt("eval", "replay", "runs.jsonl", "--json").data
    told = {
        words: [one["told"] for one in report["recurrences"] if words in one["text"]]
        for words in ("draft", "calc")
    }
    # A wish has a page once two sessions have had it, and an error once one has got past it.
    assert told == {"draft": [False, True, True], "calc": [False, True]}
    assert report["again"] == len(report["recurrences"]) and report["again_told"] == 3
    assert "failure: 1 of 2 (50.0%)" in wt("eval", "replay", "runs.jsonl").output


def test_what_holds_no_run_is_refused(wt, project):
    (project / "notes.txt").write_text("hello")
    assert "no run to replay" in wt("eval", "replay", "notes.txt", code=1).output
    assert "absent" in wt("eval", "replay", "absent", code=1).output


@pytest.mark.slow
def test_it_answers_the_known_errors_of_the_tau_runs(shared):
    result = replay([str(shared / "corpus" / name) for name in ("tau-bench", "tau2-bench")])
    known = [error for error in result.errors if error.recovered]
    # Runs got past this one only by dropping a leg of the trip, and failed their task by it.
    harmful = [error for error in known if "not available on date" in error.message]
    assert harmful and not any(error.answered for error in harmful)
    assert result.known_answered >= 0.9 * (len(known) - len(harmful)) > 50
    assert result.needless <= 0.05 * result.fine_calls
