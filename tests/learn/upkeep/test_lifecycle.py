import time
from random import Random

import pytest

from tests.made import make_page, make_run, proof
from tools.bench.evaluate_simulations import demoted, trusted, uses_of
from wikitrace.curate.review import decide
from wikitrace.learn.compiling import after_compile
from wikitrace.learn.upkeep.feedback import feedback
from wikitrace.learn.upkeep.record import records
from wikitrace.learn.upkeep.weights import learn
from wikitrace.recall.search import recall
from wikitrace.recall.search.weights import WEIGHTS, weights
from wikitrace.sharing.clone import clone
from wikitrace.sharing.sync import sync
from wikitrace.store import Store
from wikitrace.trust.flags import UNSAFE

REF = "python/pythonpath"


def say(store, helped, times):
    return [feedback(store, "pythonpath", helped=helped) for _ in range(times)][-1]


def test_a_page_that_hurts_is_demoted_with_its_reason_and_runs_and_can_come_back(store, git):
    path = make_page(store)
    before, runs = path.read_text(), [make_run(store, f"aaaa000{n}0000").key.id for n in range(3)]
    assert [feedback(store, REF, helped=False, run=run).status for run in runs] == ["active"] * 2 + [
        "demoted"
    ]
    assert path.read_text() == before.replace("active", "demoted")
    message = git(store.root, "log", "-1", "--format=%B")
    assert "0 of its last 3 uses" in message and message.endswith(f"Runs: {' '.join(runs)}\nBy: lifecycle")
    assert not recall(store, "run check.py with PYTHONPATH", unasked=True)
    assert say(store, True, 2).status == "demoted"
    assert "now active" in str(say(store, True, 1))
    assert path.read_text() == before


def test_a_run_counts_once_and_its_last_word_wins(store, wt):
    make_page(store), make_run(store)
    for word in ("--hurt", "--hurt", "--hurt", "--helped"):
        said = wt("feedback", "pythonpath", word, "--run", "3fa9", "--json").data
    assert (said["helped"], said["uses"], said["status"]) == (1, 1, "active")
    assert len(store.records("feedback")) == 2


def test_bad_feedback_is_refused(store, wt):
    make_page(store)
    assert "one of" in wt("feedback", REF, code=2).output
    assert "No run" in wt("feedback", REF, "--hurt", "--run", "beef", code=1).output
    assert "No page" in wt("feedback", "absent", "--hurt", code=1).output
    assert not store.records("feedback")


def test_a_pin_holds_until_it_is_taken_out(store):
    make_page(store)
    decide(store, REF, "pin")
    assert "a person pinned it" in str(say(store, False, 4))
    decide(store, REF, "unpin")
    assert "demoted" in after_compile(store)[0]


@pytest.mark.parametrize(
    ("old", "new", "helped"), [("demoted", "active", False), ("demoted", "candidate", True)]
)
def test_a_status_set_by_hand_stays(store, old, new, helped):
    path = make_page(store)
    say(store, False, 3)
    path.write_text(path.read_text().replace(old, new))
    assert say(store, helped, 5).status == new
    assert after_compile(store) == []


def test_a_page_that_a_person_demoted_does_not_come_back(store):
    path = make_page(store)
    path.write_text(path.read_text().replace("active", "demoted"))
    say(store, False, 3)
    assert say(store, True, 4).status == "demoted"


def test_after_a_review_only_later_uses_count(store):
    make_page(store)
    say(store, False, 3)
    decide(store, REF, "accept")
    time.sleep(1)  # commits are timed in whole seconds
    assert say(store, False, 2).status == "active"
    assert say(store, False, 1).status == "demoted"


def test_a_record_follows_a_merged_page(store):
    make_page(store, "other")
    make_page(store)
    say(store, False, 2)
    make_page(store, status="merged", into="other")
    result = say(store, False, 1)
    assert (result.ref, result.status) == ("other", "demoted")


def test_a_teams_feedback_adds_up_and_a_shared_run_counts_once(store, git, tmp_path):
    git(tmp_path, "init", "--bare", "-b", "main", "hub")
    make_page(store), make_run(store)
    sync(store, str(tmp_path / "hub"))
    other = Store.open(clone(str(tmp_path / "hub"), tmp_path / "theirs/.wikitrace").path)
    for copy in (store, other):
        feedback(copy, REF, helped=False, run="3fa9")
        assert say(copy, False, 1).status == "active"
    sync(store), sync(other), after_compile(other)
    assert len(records(other)[REF]) == 3 and other.page(REF).status == "demoted"


@pytest.mark.parametrize(
    ("outcome", "parent", "fields", "status"),
    [
        ("success", "", {}, "active"),
        ("failure", "", {}, "candidate"),
        ("success", "aaaa00000000", {}, "candidate"),
        ("success", "", {"outside": "it was fetched"}, "candidate"),
    ],
)
def test_a_candidate_needs_independent_support(store, outcome, parent, fields, status):
    first, second = make_run(store, "aaaa00000000"), make_run(store, "bbbb00000000")
    second.path.write_text(second.path.read_text().replace('"format"', f'"parent":"{parent}","format"', 1))
    make_page(
        store, evidence=[proof(first), proof(store.run(second.key), outcome)], status="candidate", **fields
    )
    after_compile(store)
    assert store.page(REF).status == status


@pytest.mark.parametrize("field", ["parent", "continues"])
@pytest.mark.parametrize("letters", ["ab", "abc"])
def test_runs_that_descend_from_each_other_are_one_witness(store, field, letters):
    keys = [make_run(store, letter * 12).key for letter in letters]
    for key, elder in zip(keys, [*keys[1:], keys[0]], strict=True):
        path = store.root / key.trajectory
        path.write_text(path.read_text().replace('"format"', f'"{field}":"{elder.id}","format"', 1))
    make_page(store, evidence=[proof(store.run(key)) for key in keys], status="candidate")
    after_compile(store)
    assert store.page(REF).status == "candidate"


def test_no_support_activates_a_page_that_drops_a_safeguard(store):
    runs = [make_run(store, letter * 12) for letter in "ab"]
    make_page(store, evidence=[proof(run) for run in runs], status="candidate", thin=UNSAFE)
    after_compile(store)
    assert store.page(REF).status == "candidate"


def test_bad_pages_fall_soon_and_good_ones_stay():
    assert demoted(0.1, 15, 1000) >= 0.95
    assert demoted(0.8, 100, 300) < 0.05


def test_weights_follow_the_signal_that_tells_and_are_seeded():
    uses = [*uses_of(Random(0), 200, telling=True)]
    arms = {arm.signal: arm for arm in learn(uses)}
    assert learn(uses) == [*arms.values()]
    assert arms["files"].learned > 2 * WEIGHTS["files"] and arms["error"].learned == WEIGHTS["error"]
    assert trusted(True, 5) == 1 and trusted(False, 40) <= 0.1


def test_learned_weights_are_used_only_when_asked_for(store, wt):
    make_page(store), make_run(store)
    feedback(store, REF, helped=True, run="3fa9")
    assert weights(store) == WEIGHTS and "Too little data" in wt("eval", "weights").output
    settings = store.root / "wikitrace.yaml"
    settings.write_text(settings.read_text().replace("learn_weights: false", "learn_weights: true"))
    after_compile(store := Store.open())
    assert weights(store) == {
        arm["signal"]: arm["learned"] for arm in wt("eval", "weights", "--json").data["arms"]
    }
    assert weights(store) != WEIGHTS
