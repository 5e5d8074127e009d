import json

import pytest

from tests.made import ERROR, FIXED
from wikitrace.format.text import tokens
from wikitrace.learn.authors.brief import brief
from wikitrace.learn.authors.draft import Refused
from wikitrace.learn.authors.shrink import shrink
from wikitrace.learn.authors.submit import submit
from wikitrace.learn.authors.survey.queue import awaiting

WHY = "The import path was not set."


def booking(bags):
    return [
        {"kind": "system", "text": "Gold members fly with two free bags."},
        {"kind": "user", "text": "Book it, with my free bags."},
        {"kind": "call", "tool": "book", "input": {"trip": {"cabin": "economy", "bags": bags}}},
        {"kind": "result", "call": 4, "text": "Booked."},
    ]


def test_the_failure_with_a_contrast_comes_first_and_each_run_once(store, stored, wt, git):
    plain = stored()
    passed, failed = stored(booking(2), "success", task_id="7"), stored(booking(3), "failure", task_id="7")
    head = git(store.root, "rev-parse", "HEAD")
    text = wt("compile", "--brief").stdout
    assert git(store.root, "rev-parse", "HEAD") == head
    assert text.count("Gold members") == 1 and f"wt open {failed.key.short}:N" in text
    assert "trip.bags is 3 here, 2 there" in text and "trip.cabin" not in text
    order = []
    assert awaiting(store) == 3
    while (made := wt("compile", "--brief", "--json").data)["run"]:
        order.append(made["run"])
        wt("compile", "--submit", "-", input=json.dumps({"run": made["ref"], "step": 4, "why": WHY}))
    assert order[0] == failed.key.id and sorted(order) == sorted(r.key.id for r in (plain, passed, failed))
    assert awaiting(store) == 0


def test_related_pages_are_listed_and_our_own_text_is_not(store, stored, answer):
    ref = answer(stored()).ref
    text = brief(store, stored([*FIXED, {"kind": "memory", "text": "an injected hint"}]).key.short).text
    assert f"- {ref}: Run check.py" in text and "an injected hint" not in text


def test_a_long_run_comes_in_parts_that_fit_and_keep_what_people_said(store, stored):
    steps = []
    for task in range(12):
        steps.append({"kind": "user", "text": f"Request {task}: " + "please mend this part too, " * 12})
        for _ in range(6):
            steps.append({"kind": "call", "tool": "bash", "input": {"command": f"make {'x' * 300}"}})
            steps.append(
                {"kind": "result", "call": len(steps) + 1, "text": f"{len(steps)} " + "output " * 900}
            )
    run, texts = stored(steps, task_id="7"), []
    while (made := brief(store, budget=2000)).run:
        first = int(made.ref.partition(":")[2].partition("-")[0])
        assert tokens(made.text) <= 2000 and (first == 1 or run[first]["kind"] == "user")
        texts.append(made.text)
        submit(store, {"run": made.ref, "step": first + 1, "why": f"This part began at step {first}."})
    assert len(texts) > 2
    assert all("".join(texts).count(step["text"].strip()) == 1 for step in steps if step["kind"] == "user")


def test_json_keeps_its_fields_and_the_entries_that_were_used():
    variants = [{"id": f"v{number}", "options": {"colour": "red"}, "price": number} for number in range(80)]
    text = shrink(json.dumps({"variants": variants, "created_at": "2024-05-02"}), 250, {"v71"})
    assert len(text) <= 250 and '"created_at":"2024-05-02"' in text and "v71|red|71" in text


def test_an_answer_lands_in_the_summary_and_survives_a_compile(store, stored, wt, git):
    run = stored()
    change = {"op": "add", "title": "Put `calc` on the path", "evidence": {"steps": [3, 4], "quote": ERROR}}
    given = json.dumps({"run": run.key.short, "step": 5, "why": WHY, "changes": [change], "disputed": "No"})
    wt("compile", "--submit", "-", input=f"Here it is:\n```json\n{given}\n```\n")
    assert git(store.root, "log", "-1", "--format=%(trailers)") == f"Runs: {run.key.id}\nBy: agent"
    wt("compile")
    task = store.summary(run.key).tasks[0]
    assert task.why == WHY and task.notes[0].startswith("Turning point: [step 5]")
    wt("check")


def test_a_summary_that_a_person_edited_is_left_alone(store, stored, wt):
    run = stored()
    wt("compile")
    path = store.root / run.key.summary
    path.write_text(mine := path.read_text().replace("## What happened", "## My view"))
    assert "left as it is" in str(submit(store, {"run": run.key.short, "step": 5, "why": WHY}))
    assert path.read_text() == mine


@pytest.mark.parametrize(
    ("given", "mend"),
    [
        ("You've hit your limit", "no JSON object"),
        ('{"run": "RUN", "step": 3, "why": "The imp', "cut off"),
        (f'{{"step": 3, "why": "{WHY}"}}', 'needs "run"'),
        (f'{{"run": "RUN", "step": 99, "why": "{WHY}"}}', '"step" must be'),
        ('{"run": "RUN", "step": 3, "why": "API Error: 429 Too Many Requests"}', "notice"),
        ('{"run": "RUN", "step": 3, "why": ["a", "b"]}', "must be text"),
        (json.dumps({"run": "RUN", "changes": [{}] * 201}), "best 200"),
        ('{"run": "RUN", "step": 3, "changes": [1, {}]}', '(?s)"why".*Change 1.*Change 2'),
        (f'{{"run": "RUN", "step": 3, "why": "{WHY}", "disputed": "{WHY}"}}', "no label"),
    ],
)
def test_a_bad_answer_leaves_the_run_pending(store, stored, given, mend):
    run = stored()
    with pytest.raises(Refused, match=mend):
        submit(store, given.replace("RUN", run.key.short))
    assert brief(store).run == run.key.id and store.summary(run.key) is None


def test_a_disputed_run_counts_as_no_evidence(store, stored, answer):
    run = stored(outcome="failure")
    submit(store, {"run": run.key.short, "step": 3, "why": WHY, "disputed": "The customer hung up too soon."})
    assert store.summary(run.key).disputed == "The customer hung up too soon."
    with pytest.raises(Refused, match="disputed"):
        answer(run)


@pytest.mark.parametrize(
    "arguments", [["--brief", "--model"], ["abc"], ["--limit", "2"], ["--submit", "gone"]]
)
def test_wrong_usage(store, wt, arguments):
    assert "Error" in wt("compile", *arguments, code=2).stderr
