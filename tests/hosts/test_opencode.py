"""OpenCode's database in both major versions, without the real clients."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from tests import samples
from wikitrace.hosts import inbox, worker
from wikitrace.importing import read_steps

TABLES = """
create table session(id, parent_id, directory, time_created);
create table message(id, session_id, time_created, data);
create table part(id, message_id, session_id, data);
create table session_v2(id, parent_id, fork_session_id, directory, time_created);
create table session_message(id, session_id, type, seq, data);
"""
STORY = ["user", "assistant", "call", "result", "assistant", "call", "result", "assistant"]


def insert(table, *rows):
    path = Path.home() / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(TABLES.replace("table", "table if not exists"))
        database.executemany(f"insert into {table} values({','.join('?' * len(rows[0]))})", rows)


def store_v2(project, messages, id="ses_1", created=1, fork=None):
    insert("session_v2", (id, None, fork, str(project), created))
    insert("session_message", *((m["id"], id, m["type"], n, json.dumps(m)) for n, m in enumerate(messages)))


def captured(store, session="ses_1"):
    inbox.put(store, "opencode", session, "", "due")
    worker.work(store.root)
    [key] = store.trajectory_files()
    return [step for _, step in store.run(key).numbered() if step["kind"] in STORY]


def test_only_the_stopped_session_is_captured_and_its_export_reads_the_same(store, project):
    [export] = samples.opencode_v2()
    store_v2(project, export["messages"])
    store_v2(project, export["messages"], id="ses_2")
    steps = captured(store)
    assert [step["kind"] for step in steps] == STORY
    assert [step["exit"] for step in steps if step["kind"] == "result"] == [1, 0]
    [run] = read_steps(samples.write(project / "export", [export]))
    assert [step["key"] for step in run if step["kind"] in STORY] == [step["key"] for step in steps]


def test_a_session_that_goes_on_after_an_upgrade_is_stored_once(store, project):
    insert("session", ("ses_1", None, str(project), 1))
    for order, message in enumerate(samples.opencode()[0]["messages"]):
        info = message["info"] | {"time": {"created": 1790000000000}}
        insert("message", (info["id"], "ses_1", order, json.dumps(info)))
        for place, part in enumerate(message["parts"]):
            insert("part", (f"{order}-{place}", info["id"], "ses_1", json.dumps(part)))
    before = captured(store)
    later = {"id": "n", "type": "user", "text": "Now lint it.", "time": {"created": 1790000009000}}
    store_v2(project, [*samples.opencode_v2()[0]["messages"], later])
    *earlier, last = captured(store)
    assert earlier == before and last["text"] == "Now lint it."


def test_what_a_fork_copied_is_not_its_own(store, project):
    later = {"id": "n", "type": "user", "text": "Now lint it.", "time": {"created": 1790000009000}}
    store_v2(project, [*samples.opencode_v2()[0]["messages"], later], created=1790000005000, fork="ses_0")
    assert [step["text"] for step in captured(store) if not step.get("inherited")] == ["Now lint it."]


def test_a_session_in_no_database_is_a_problem(store, wt):
    inbox.put(store, "opencode", "ses_1", "", "due")
    worker.work(store.root)
    assert "OPENCODE_DB" in str(wt("doctor", "--json", code=1).data["problems"])
