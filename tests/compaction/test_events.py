import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conversations import prose
from wikitrace.compaction import Compactor, compact, recover
from wikitrace.compaction.events import TYPES, EventLog
from wikitrace.compaction.view import in_tokens, size_of
from wikitrace.errors import WikiError

PADDING = "x" * 150  # so that a cut is worth its receipt


def log(*bodies):
    return [
        {
            "id": f"e{n}",
            "timestamp": n,
            "parent_id": f"e{n - 1}" if n else None,
            "source_text": PADDING,
            **body,
        }
        for n, body in enumerate(bodies)
    ]


def of(kind, **fields):
    return {"type": kind, **fields}


def var(value, key="k", **more):
    return of("set_var", key=key, value=value, **more)


def ran(command, code):
    return of("command_run", command=command, exit_code=code)


def suite(names, failed):
    return of("test_run", test_names=names, exit_code=failed, passed_count=1, failed_count=failed)


def pairs(*results):
    for n, result in enumerate(results):
        yield from (
            of("tool_call", tool_name="t", arguments={}),
            of("tool_result", call_id=f"e{2 * n}", result=result),
        )


DECISION, ERROR = of("decision", content="use the queue"), of("error", message="disk full")
READ, EDIT = of("file_read", path="a"), of("file_edit", path="a", diff_hash="d")
CHECKED = of("verification", content="lint", passed=True)
CASES = {
    "a later value wins": ([var(1), var(2), var(3, "other")], [1, 2]),
    "by time": ([var(1, timestamp=9), var(2)], [0]),
    "a proposal replaces nothing": ([var(1), var(2, status="PROPOSED")], [0, 1]),
    "pinned": ([var(1, importance="critical"), var(2, retain_until="task_end"), var(3)], [0, 1, 2]),
    "named by a live event": ([var(1), var(2), DECISION | {"ref_to": ["e0"]}], [0, 1, 2]),
    "status does not resolve a push": ([ran("git push", 1), ran("git status", 0)], [0, 1]),
    "a push does": ([ran("git push", 1), ran("git push", 0)], [1]),
    "pass, fail, pass": ([*pairs("PASS", "FAIL", "PASS")], [4, 5]),
    "two results of one call": ([*pairs("ticket 1", "ticket 2")], [0, 1, 2, 3]),
    "other tests resolve nothing": ([suite(["a", "b"], 1), suite(["a"], 0)], [0, 1]),
    "more tests do": ([suite(["a"], 1), suite(["a", "b"], 0)], [1]),
    "an unrelated check": ([ERROR, CHECKED], [0, 1]),
    "a check that names the error": ([ERROR, CHECKED | {"ref_to": ["e0"]}], [1]),
    "an error goes with its command": ([ran("make", 2), ERROR | {"related_to": "e0"}, ran("make", 0)], [2]),
    "reads": ([READ, EDIT, READ, READ], [1, 3]),
    "a dead branch": ([var(1), DECISION, var(2), of("abandon", ref_to=["e1"]), DECISION], [0, 4]),
    "a rule made on it": ([DECISION, of("constraint", content="no sudo"), of("abandon", ref_to=["e0"])], [1]),
    "a ring": ([DECISION | {"parent_id": "e2"}, READ, var(1)], [0, 2]),
}


@pytest.mark.parametrize(("bodies", "kept"), CASES.values(), ids=CASES)
def test_rules(bodies, kept):
    ids = [event["id"] for event in compact(None, log(*bodies)).messages if event["type"] != "text_chunk"]
    assert ids == [f"e{n}" for n in kept]


def test_a_dead_branch_leaves_what_was_given_up_and_can_be_recovered(store):
    events = log(var(1), DECISION, var(2), of("abandon", ref_to=["e1"], reason="too slow"), var(3, "j"))
    done = compact(store, events)
    assert done.messages[1]["content"].endswith("\nGiven up: use the queue\nGiven up: too slow")
    assert done.messages[2]["parent_id"] == "e0"
    assert recover(store, done.receipts[0].ref) == events[1:4]


def test_a_budget_takes_old_work_and_keeps_the_rest():
    events = log(*pairs("Error: locked up", *(prose(f"id_{n:04}") for n in range(30))), DECISION, var(1))
    events[0]["tool_name"] = "other"
    done = compact(None, events, budget=2500)
    assert not done.over_budget
    assert {"e0", "e1", "e61", "e62", "e63"} <= {event["id"] for event in done.messages}
    assert compact(None, events, budget=10).over_budget


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"type": "set"}, "its `type` is 'set'"),
        ({"id": "e0"}, "same `id`"),
        ({"timestamp": -1}, "needs a `timestamp`"),
        ({"parent_id": "e9"}, "parent 'e9' is not in the log"),
        ({"type": "command_run", "command": "ls", "exit_code": True}, "`exit_code`: a whole number"),
        ({"importance": "high"}, "`importance` must be one of critical"),
    ],
)
def test_a_bad_event_is_refused_and_changes_nothing(change, says):
    first, second = log(DECISION, var(1))
    compactor = Compactor(None)
    compactor.append(first)
    with pytest.raises(WikiError, match=f"Event 2 .*{says}"):
        compactor.append(second | change)
    compactor.append(second)
    assert compactor.compact().messages == [first, second]


def test_an_event_added_after_a_batch_hangs_from_one_that_was_kept():
    *first, last = log(DECISION, var(1), var(2), DECISION | {"parent_id": "e1"})
    compactor = Compactor(None)
    before = compactor.compact(first).messages
    compactor.append(last)
    assert compactor.compact().messages == [*before, last | {"parent_id": "e0"}]


@st.composite
def logs(draw):
    size = draw(st.integers(1, 25))
    ids = st.sampled_from([f"e{n}" for n in range(size)])
    special = {"call_id": ids, "ref_to": st.lists(ids, max_size=2), "passed": st.booleans()}
    kinds = {"a whole number": st.integers(0, 1), "a list of text": st.just(["a"])}
    texts = st.sampled_from(["a", prose("b", 9)])
    bodies = st.one_of(
        st.fixed_dictionaries(
            {"type": st.just(kind), "parent_id": st.none() | ids}
            | {name: special.get(name, kinds.get(wanted, texts)) for name, (_, wanted) in fields.items()}
        )
        for kind, fields in TYPES.items()
    )
    return log(*draw(st.lists(bodies, min_size=size, max_size=size)))


@given(logs(), st.none() | st.integers(1, 2000))
def test_any_log_stays_valid_and_is_counted_truly(events, budget):
    done = compact(None, events, budget=budget)
    EventLog().extend(done.messages)
    assert done.tokens_after == in_tokens(size_of(done.messages)) <= done.tokens_before
