"""What every reader promises. A format with no sample in tests/samples.py fails here."""

import gzip
import json
import random

import pytest

from tests import samples
from tests.samples import content, jsonl, sample, write
from wikitrace.format.steps import leaves, text_of
from wikitrace.importing import import_runs, read_steps
from wikitrace.importing.readers import BUILT_IN

every_format = pytest.mark.parametrize("format", BUILT_IN)
JSON_FORMATS = [format for format in BUILT_IN if format != "aider"]
WITH_OUTCOME = {"wikitrace", "tau-bench", "tau2-bench", "atif", "inspect", "react-text"}
USAGE = {"claude-code": 3, "codex": 2, "gemini-cli": 2, "opencode": 2, "otel": 3}
USAGE |= dict.fromkeys(("qwen-code", "amp", "pi", "kimi-code"), 2)


def read(project, data):
    (project / "given.dat").write_bytes(data)
    return read_steps(project / "given.dat")


@every_format
def test_it_is_known_by_content_and_tells_the_story_once(project, format):
    [run] = read(project, content(sample(format)))
    assert (run[0]["kind"], run[0]["source"]) == ("run", format)
    assert len({step["key"] for step in run[1:]}) == len(run) - 1
    texts = [text_of(step) for step in run[1:] if step["kind"] != "system"]
    for words in (samples.TASK, samples.THOUGHT, samples.DONE):
        assert sum(words in text for text in texts) == 1
    assert any(samples.PASSED in text_of(step) for step in run)
    assert "ANSWER-KEY" not in json.dumps(run)
    assert [s["outcome"] for s in run if s["kind"] == "outcome"] == ["success"] * (format in WITH_OUTCOME)
    assert not [step for step in run if step["kind"] == "other"]


@pytest.mark.parametrize("format", sorted(set(BUILT_IN) - {"aider", "events"}))
def test_results_name_their_calls_and_failure_is_marked(project, format):
    [run] = read(project, content(sample(format)))
    results = [step for step in run if step["kind"] == "result"]
    told = [(list(leaves(run[step["call"] - 1]["input"])), bool(step.get("error"))) for step in results]
    assert told == [([samples.FIRST], True), ([samples.SECOND], False)]
    assert run[0]["task"] == samples.TASK
    assert "Never use vim" not in "".join(step["text"] for step in run if step["kind"] == "user")


@pytest.mark.parametrize("format", USAGE)
def test_usage_is_counted_once(project, format):
    [run] = read(project, content(sample(format)))
    totals = [sum(step.get("usage", {}).get(name, 0) for step in run) for name in ("input", "output")]
    assert totals == [100 * USAGE[format], 20 * USAGE[format]]


ENCODINGS = {
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "utf-16": lambda data: data.decode().encode("utf-16"),
    "utf-16 with no bom": lambda data: data.decode().encode("utf-16-be"),
    "windows-1252": lambda data: data.decode().encode("cp1252"),
    "gzip": gzip.compress,
    "gzip in two": lambda data: gzip.compress(data[:50]) + gzip.compress(data[50:]),
    "gzip of utf-16": lambda data: gzip.compress(data.decode().encode("utf-16")),
    "no last line end": bytes.rstrip,
}
LAYOUTS = {
    "array": lambda records: json.dumps(records).encode(),
    "pretty array": lambda records: json.dumps(records, indent=2).encode(),
    "pretty records": lambda records: "\n".join(json.dumps(record, indent=1) for record in records).encode(),
    "blank lines": lambda records: b"\n\n" + jsonl(records).replace(b"\n", b"\n \n\n"),
    "lone cr": lambda records: jsonl(records).replace(b"\n", b"\r"),
    "torn end": lambda records: jsonl(records) + b'{"type": "us',
    "zeros at the end": lambda records: jsonl(records) + b"\0" * 64,
}


@every_format
def test_any_encoding_reads_the_same(project, format):
    data = content(sample(format))
    clean = read(project, data)
    assert [name for name, encode in ENCODINGS.items() if read(project, encode(data)) != clean] == []


@pytest.mark.parametrize("format", JSON_FORMATS)
def test_any_layout_reads_the_same(project, format):
    records = sample(format)
    clean = read(project, jsonl(records))
    assert [name for name, lay in LAYOUTS.items() if read(project, lay(records)) != clean] == []


@pytest.mark.parametrize("format", [format for format in JSON_FORMATS if len(sample(format)) > 1])
@pytest.mark.parametrize("odd", [b'{"type": "us\n', b'{"novel": "a record of tomorrow"}\n'])
def test_a_torn_or_unknown_line_is_kept_and_costs_nothing_else(project, format, odd):
    records = sample(format)
    [clean] = read(project, jsonl(records))
    [run] = read(project, jsonl(records[:-1]) + odd + jsonl(records[-1:]))
    [kept] = [step for step in run if step["kind"] == "other"]
    assert text_of(kept) in ('{"type": "us', "novel: a record of tomorrow")
    assert [text_of(step) for step in run if step is not kept] == list(map(text_of, clean))


@every_format
def test_it_is_stored_once_and_without_its_secret(store, project, format):
    [first] = import_runs(store, [write(project / "a", sample(format))]).runs
    stored = (store.root / first.path).read_bytes()
    [second] = import_runs(store, [project / "a", write(project / "b", sample(format))]).runs
    assert (first.state, second.state, second.id) == ("new", "unchanged", first.id)
    assert (store.root / first.path).read_bytes() == stored
    assert stored.count(b"\n") == first.steps and b"1 check passed" in stored
    assert not [p for p in store.root.rglob("*") if p.is_file() and samples.SECRET.encode() in p.read_bytes()]


ODD_VALUES = [None, True, -1, 1e308, 10**30, "", "\ud800", "x\0", "[", [], [None], [[]], {}, {"a": []}, "run"]


def mutated(value, chance):
    if chance.random() < 0.03:
        return chance.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {name: mutated(item, chance) for name, item in value.items() if chance.random() > 0.03}
    if isinstance(value, list):
        return [mutated(item, chance) for item in value for _ in range(chance.choice([0, 2] + [1] * 30))]
    return value


def damaged(format, chance):
    records = sample(format)
    if format != "aider" and chance.random() < 0.7:
        return "".join(json.dumps(mutated(record, chance)) + "\n" for record in records).encode()
    data = bytearray(chance.choice([bytes, bytes, gzip.compress])(content(records)))
    for _ in range(chance.randrange(3)):
        at = chance.randrange(len(data))
        data[at : at + chance.randrange(9)] = chance.randbytes(chance.randrange(3))
    return bytes(data[: chance.choice([None, chance.randrange(len(data))])])


@every_format
def test_damage_ends_in_an_import_or_a_reason(store, project, format):
    for seed in range(40):
        (project / "given").write_bytes(damaged(format, random.Random(f"{format}{seed}")))
        imported = import_runs(store, [project / "given"], format=format if seed % 2 else None, live=True)
        assert imported.runs or imported.skipped[0].reason, seed
    for path in store.trajectory_files().values():
        with open(path, encoding="utf-8") as file:
            steps = [json.loads(line, parse_constant=pytest.fail) for line in file.read().splitlines()]
        assert steps[0]["kind"] == "run" and len(steps) > 1
        assert all(isinstance(text_of(step), str) for step in steps)
        assert all(
            steps[s["call"] - 1]["kind"] == "call" for s in steps if s["kind"] == "result" and "call" in s
        )
