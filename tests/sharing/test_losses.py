"""What sync and expiry take away is told, and can be got back."""

import re
import shlex
import shutil
import subprocess

import pytest
from click.testing import CliRunner

from tests.team import Team, edit, holders, learn, only_page, session, settle, write
from wikitrace import Wiki
from wikitrace.cli import cli
from wikitrace.compaction import recover
from wikitrace.errors import WikiError
from wikitrace.importing import import_data
from wikitrace.recall.ledger.book import add
from wikitrace.sharing.forget import forget
from wikitrace.sharing.sync import sync
from wikitrace.store.remote.fetch import fetch_run

PAGE = "insights/deploy.md"
OLD = "2020-01-01T00:00:00Z"


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)


@pytest.fixture
def pair(team, store):
    write(store, PAGE, "# Deploy\n\nWait 0 minutes.\n")
    learn(store, session("one"))
    return team.pair(store)


def printed_by(said):
    (command,) = re.findall(r"kept in the history: `(.*)`", said)
    return subprocess.run(shlex.split(command), capture_output=True, text=True, check=True).stdout


def test_a_deletion_is_called_one_and_a_move_is_not(pair, wt):
    first, second = pair
    (first.root / "insights/ops").mkdir()
    (first.root / PAGE).rename(moved := first.root / "insights/ops/deploy.md")
    assert "delete" not in f"{sync(first)}{sync(second)}"
    moved.unlink()
    assert str(sync(first)).endswith(": deleted there 1 page.")
    assert ": deleted here 1 page.\nDeleted insights/ops/deploy.md\n" in str(sync(second))


@pytest.mark.parametrize("edit_is_shared", [False, True])
def test_an_edit_to_a_forgotten_page_can_be_printed(pair, edit_is_shared):
    first, second = pair
    edit(second, PAGE, "0 minutes", "for the canary")
    forget(first, "deploy", yes=True)
    earlier, later = (second, first) if edit_is_shared else (first, second)
    assert not sync(earlier).dropped_edits
    assert "for the canary" in printed_by(str(sync(later)))
    assert later.read(PAGE) is None


def test_a_dropped_edit_is_told_even_if_the_push_fails(pair, team):
    first, second = pair
    edit(second, PAGE, "0 minutes", "for the canary")
    forget(first, "deploy", yes=True)
    sync(first)
    second.git.run("config", "remote.origin.pushurl", str(team.folder / "nowhere"))
    with pytest.raises(WikiError) as raised:
        sync(second)
    assert "for the canary" in printed_by(str(raised.value))


def test_a_purge_takes_an_edit_too_and_says_so(pair):
    first, second = pair
    edit(second, PAGE, "0 minutes", "for the canary")
    forget(first, "deploy", purge=True, yes=True)
    assert "the edit is erased with it" in str(sync(second))
    assert not holders(second.root, "canary")


def lose_folders(store):
    for folder in ("insights", "summaries"):
        shutil.rmtree(store.root / folder)


def test_the_loss_of_most_of_a_wiki_is_held_back_and_can_be_undone(pair, wt):
    first, second = pair
    lose_folders(first)
    said = wt("sync", code=1).stderr
    assert "2 of the 2 shared pages" in said and not sync(second).received
    subprocess.run(shlex.split(re.search("`(git .*?)`", said)[1]), check=True)
    settle(first, second)
    assert len(second.page_files()) == 2 and len(second.summary_files()) == 1


@pytest.mark.parametrize("at_a_terminal", [False, True])
def test_it_is_sent_on_a_yes(pair, wt, monkeypatch, at_a_terminal):
    first, second = pair
    lose_folders(first)
    if at_a_terminal:
        monkeypatch.setattr("wikitrace.cli.sharing.can_ask", lambda: True)
        assert CliRunner().invoke(cli, ["sync"], input="n\n").exit_code == 1
    wt("sync", input="y\n") if at_a_terminal else wt("sync", "--yes")
    assert len(sync(second).deleted_here) == 3


def test_forgetting_most_of_a_wiki_is_not_asked_about_twice(pair):
    first, _ = pair
    forget(first, next(iter(first.summary_files())).id, yes=True)
    assert len(sync(first).deleted_there) >= 2


@pytest.mark.parametrize("title", ["# Deploy\n\n", "Deploy with care.\n\n"])
def test_proposals_do_not_multiply(pair, title):
    first, second = pair
    write(first, PAGE, f"{title}Wait 0 minutes.\n")
    settle(first, second)
    for turn in range(3):
        for name, store in zip("ab", pair, strict=True):
            write(store, PAGE, re.sub(r"Wait \w+", f"Wait {name}{turn}", store.read(PAGE)))
        for store in (first, second, first):
            sync(store)
    page = first.page("deploy")
    assert "Wait a2" in page.body and page.proposed.count("Wait b2") == 1
    assert page.proposed.count("Wait") == 1


def test_records_follow_their_steps_when_two_copies_are_joined(team, store):
    first, second = team.pair(store)
    said = [[{"kind": "user", "text": text}] for text in ("Use tabs.", "Use pnpm.")]
    key = learn(first, session("one", extra=said[0]))
    learn(second, session("one", extra=said[1]))
    add(second, "Installs go through pnpm", at=f"{key.short}:3")
    with second.write("Distil") as change:
        change.record("distilled", {"run": key.id, "first": 1, "last": 9})
    sync(first, share="all"), sync(second, share="all")
    settle(first, second)
    (entry,) = first.records("ledger")
    assert first.run(key)[entry["step"]]["text"] == "Use pnpm."
    assert [(row["first"], row["last"]) for row in first.records("distilled")] == [(1, 2), (4, 10)]


def test_each_machines_receipts_open_its_own_originals(team, store):
    receipts = {}
    for side in team.pair(store):
        messages = [{"role": "user", "content": "Read the logs."}]
        for n in range(9):
            call = {"id": f"c{n}", "type": "function", "function": {"name": "read", "arguments": "{}"}}
            messages += [
                {"role": "assistant", "tool_calls": [call]},
                {
                    "role": "tool",
                    "tool_call_id": f"c{n}",
                    "content": f"{side.root if n > 2 else 0} log {n}\n" * 200,
                },
            ]
        ref = Wiki(side.root).compactor(budget=3000, session="chat").compact(messages).receipts[-1].ref
        receipts[side] = ref, recover(side, ref)
    assert len({ref.partition(":")[0] for ref, _ in receipts.values()}) == 1
    for side in (*receipts, *receipts):
        sync(side, share="all")
    assert all(recover(side, ref) == original for side, (ref, original) in receipts.items())


@pytest.mark.parametrize("length_is_recorded", [True, False])
def test_a_session_that_is_resumed_after_it_expired_is_stored_and_shared(team, store, length_is_recorded):
    steps = session("long", start=OLD)
    key = learn(store, steps[:2])
    sync(store, team.url, "all")
    other = team.clone("other")
    forget(store, None, older_than="90d", yes=True)
    if not length_is_recorded:
        (path,) = store.root.glob("records/forgotten/*")
        path.write_text(path.read_text().replace(',"steps":2', ""))
    sync(store)
    assert "has not been resumed" in import_data(store, steps[:2]).skipped[0].reason and not store.run(key)
    assert learn(store, steps) == key and only_page(store).evidence[0].run == key
    (store.root / only_page(store).path).unlink()  # so that no citation spares it
    (store.local / "enforced").unlink()
    sync(store), sync(other)
    assert fetch_run(other, key) == "" and len(other.run(key)) == len(store.run(key)) == len(steps)


def test_expiry_elsewhere_spares_a_copy_that_has_grown(team, store):
    steps = session("long", start=OLD)
    first, second = team.pair(store)
    key = learn(first, steps[:2])
    learn(second, steps[:4])
    forget(first, None, older_than="90d", yes=True)
    settle(first, second)
    assert not first.run(key) and len(second.run(key)) == 4
