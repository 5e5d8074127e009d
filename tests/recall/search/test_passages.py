"""Recall of what was said and done in runs."""

import json

import pytest

from tests.made import make_page, make_run, proof
from wikitrace.recall.search import passages, recall, render_hits
from wikitrace.recall.search.query import parse_query

A, B = "aaaaaaaaaaaa", "bbbbbbbbbbbb"


def person(text):
    return {"kind": "user", "text": text}


def agent(text):
    return {"kind": "assistant", "text": text}


def ran(command, output, at, **fields):
    call = {"kind": "call", "tool": "Bash", "input": {"command": command}}
    return [call, {"kind": "result", "call": at, "text": output, **fields}]


def started(store, run, day):
    path = store.root / f"trajectories/2026-01-02/{run}.jsonl"
    header, rest = path.read_text().split("\n", 1)
    path.write_text(json.dumps(json.loads(header) | {"start": f"{day}T10:00:00Z"}) + "\n" + rest)


def test_a_hit_is_dialogue_with_speakers_day_and_a_ref_that_opens(store, wt):
    steps = [person("Why is the cache skipped on Sundays?"), *ran("ls", "cache sundays " * 200, 3)]
    make_run(store, A, [*steps, agent("The **backup** locks the cache on Sundays. We wait for it.")])
    [hit] = recall(store, "why do we skip the cache on Sundays?")
    assert (hit.ref, hit.topic) == ("aaaaaaaa:2,5", "2026-01-02")
    assert hit.text.split("\n") == [
        "2 person: Why is the cache skipped on Sundays?",
        "5 agent: The backup locks the cache on Sundays. We wait for it.",
    ]
    assert "backup" in wt("open", hit.ref).stdout and "backup" in wt(*hit.down.split()[1:]).stdout


def test_a_long_message_is_quoted_in_whole_sentences(store):
    filler = "".join(f"Point {n} is about something else. " for n in range(80))
    make_run(store, A, [agent(f"{filler}The ferry timetable is cached. That is for speed. {filler}")])
    [hit] = recall(store, "ferry timetable", layer="steps")
    assert "The ferry timetable is cached. That is for speed." in hit.text and len(hit.text) < 600
    assert hit.text.strip("… ").startswith(("Point", "The")) and hit.text.strip("… ").endswith(".")


def test_a_page_that_shares_a_word_does_not_end_the_search(store):
    make_page(store, "fetch", title="Use the gh CLI instead of WebFetch", body="")
    make_run(store, A, [agent("We use the git CLI for status, since libgit ignores the global excludes.")])
    assert recall(store, "why do we use git CLI instead of libgit for status?")[0].ref == "aaaaaaaa:2"


@pytest.mark.parametrize(
    "retraction",
    [
        "Local hooks merge with shared hooks, they do not override.",
        "I was wrong: local and shared hooks override nothing.",
    ],
)
@pytest.mark.parametrize("in_another_run", [False, True])
def test_the_later_word_comes_first(store, retraction, in_another_run):
    claim, later = agent("Local hooks override shared hooks."), agent(f"{retraction} See the log of both.")
    between = [person("ok"), agent("Done"), person("go on")]
    make_run(store, A, [claim] if in_another_run else [claim, *between, later])
    make_run(store, B, [later] if in_another_run else between)
    started(store, A, "2026-01-02")
    started(store, B, "2026-01-09")
    hits = recall(store, "do local hooks override shared hooks?")
    assert retraction in hits[0].text.split("\n")[0]
    assert any("Local hooks override shared" in hit.text for hit in hits)


def test_an_earlier_denial_is_no_later_word(store):
    steps = [
        agent("Local hooks do not override shared ones yet."),
        agent("Local hooks override shared hooks."),
    ]
    make_run(store, A, steps)
    assert "later" not in recall(store, "do local hooks override shared hooks?")[0].text


def test_tool_output_answers_errors_ids_and_quotes_but_not_questions(store):
    listing = "lorem " * 300 + "the ferry timetable is stale, see ticket FX20931 " + "ipsum " * 300
    failed = ran("make ship", "error: cannot bind the harbour socket", 4, error=True)
    make_run(store, A, [*ran("cat notes", listing, 2), *failed])
    assert recall(store, "why is the ferry timetable stale?") == []
    for query in ("FX20931", "what is ticket FX20931 about?", '"ferry timetable is stale"'):
        assert recall(store, query)[0].ref == "aaaaaaaa:3"
    assert recall(store, "error: cannot bind the harbour socket")[0].ref == "aaaaaaaa:5"


def test_silence_names_the_words_that_the_history_lacks(store, wt):
    make_run(store, A, [agent("We dropped the old build script.")])
    silent = wt("recall", "Why did we drop the Nix build?")
    assert silent.stdout == "" and "No run speaks of: Nix." in silent.stderr and "--no-gate" in silent.stderr
    assert "old build script" in wt("recall", "Why did we drop the Nix build?", "--no-gate").stdout


def test_hits_say_which_word_of_the_query_none_of_them_is_about(store, wt):
    make_run(store, A, [agent("The release artifacts are signed and notarized by the workflow.")])
    answered = wt("recall", "are release artifacts signed by the workflow with cosign?")
    assert "notarized" in answered.stdout and "No run speaks of: cosign." in answered.stderr
    assert wt("recall", "are release artifacts signed by the workflow?").stderr == ""


def test_a_reason_answers_why(store):
    make_run(store, A, [agent("The ferry cache is off, like the clock.")])
    make_run(store, B, [agent("The ferry cache is off because tides change.")])
    assert recall(store, "ferry cache off")[0].ref == "aaaaaaaa:2"
    assert recall(store, "why is the ferry cache off?")[0].ref == "bbbbbbbb:2"


def test_a_small_budget_shortens_each_turn_and_keeps_the_last(store):
    ramble = "The ferry cache puzzles me. " + "We have gone over this several times. " * 15
    make_run(store, A, [person(ramble), agent("The ferry cache is off at night.")])
    assert "3 agent: The ferry cache is off at night." in render_hits(recall(store, "ferry cache"), 100)


def test_the_talk_of_many_runs_leaves_a_place_for_their_lesson(store):
    make_page(store, "refunds", title="Send a refund to the original card", body="")
    for n, town in enumerate(["Oslo", "Rome", "Lima", "Bern", "Riga", "Baku"]):
        make_run(store, f"{n}" * 12, [agent(f"Your refund to another card was rejected in {town}.")])
    hits = recall(store, "which refund to another card is rejected?")
    assert [hit.layer for hit in hits[:3]] == ["steps", "insights", "steps"]
    assert recall(store, "why was the refund to another card rejected?")[1].layer == "steps"


def test_a_page_does_not_fit_by_words_strewn_over_its_many_quotes(store):
    lines = [f"missing case in switch: {name}" for name in ("alpha", "beta", "ferry", "timetable", "harbour")]
    runs = [make_run(store, f"{n}" * 12, ran("lint", line, 2, error=True)) for n, line in enumerate(lines)]
    evidence = [proof(run, steps=[2, 3], quote=line) for run, line in zip(runs, lines, strict=True)]
    make_page(store, "switch", evidence, title="Name each case of a switch", body="")
    assert recall(store, "missing case in switch", layer="insights")
    assert recall(store, "harbour ferry timetable", layer="insights") == []


def test_word_forms_meet_in_pages_and_talk_in_other_languages(store):
    make_page(store, "de", title="Die Dateien sind nicht zu ändern", body="")
    make_run(store, A, [person("No lo desplegamos con la rama"), agent("Сначала запускайте миграции")])
    assert recall(store, "Datei")[0].ref == "de"
    assert "desplegamos" in recall(store, "desplegar")[0].text
    assert "миграции" in recall(store, "миграция")[0].text


def test_a_common_term_still_counts_in_the_runs_that_rare_ones_choose(store, monkeypatch):
    monkeypatch.setattr(passages, "_POSTINGS", 10)
    make_run(store, A, [person(text) for text in ("zebra crossing", "a", "b", "c", "flight zebra")])
    make_run(store, B, [person(f"{'flight' if n % 4 == 0 else 'train'} seat {n}") for n in range(200)])
    best = passages.find_matches(store, parse_query("zebra flight"), 1)[0]
    assert (best.run.id, best.step, best.signals["coverage"]) == (A, 6, 1)


def test_passages_within_given_runs(store):
    make_run(store, A, [agent("The quota is ten.")])
    make_run(store, B, [agent("The quota is twenty, and that is the whole quota.")])
    query = parse_query("quota")._replace(runs=[f"2026-01-02/{A}"])
    assert [(match.run.id, match.step) for match in passages.find_matches(store, query, 5)] == [(A, 2)]


def test_a_compile_leaves_the_first_recall_nothing_to_index(store, wt):
    make_run(store, A, [agent("The quota is ten.")])
    wt("compile")
    before = {path: path.read_bytes() for path in store.local.glob("*.db")}
    assert recall(store, "quota")
    assert {path: path.read_bytes() for path in store.local.glob("*.db")} == before


def test_passages_are_embedded_by_a_compile_and_not_by_a_query(store, wt, monkeypatch):
    np = pytest.importorskip("numpy")
    pytest.importorskip("onnxruntime")  # it comes late to each new Python
    embedded = []

    class Model:
        name = "by length"

        def embed(self, texts):
            embedded.extend(texts)
            return np.array([[1.0, len(text) % 7] for text in texts])

    monkeypatch.setattr("wikitrace.recall.search.meaning.embedder", Model)
    (store.root / "wikitrace.yaml").write_text("format: 1\nrecall: {embed: true}\n")
    make_run(store, A, [agent(f"The quota of team t{n} is ten.") for n in range(100)])
    wt("compile")
    assert "The quota of team t0 is ten." in embedded
    embedded.clear()
    assert "cosine" in wt("recall", "team quota", "--json").data["hits"][0]["signals"]
    assert set(embedded) == {"team quota"}
    monkeypatch.setattr("wikitrace.recall.index.database.VERSION", -1)  # as a new release does
    wt("compile")
    assert set(embedded) == {"team quota"}
