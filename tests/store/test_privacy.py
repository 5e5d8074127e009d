import json
import shutil

TALK = json.dumps([{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hello."}])


def open_to_others(store):
    return [name for name in ("trajectories", ".local") if (store.root / name).stat().st_mode & 0o077]


def test_transcripts_are_their_owners_alone(wt, store):
    for name in ("trajectories", ".local"):
        shutil.rmtree(store.root / name)
    wt("import", "-", input=TALK)
    assert not open_to_others(store)
    assert [path.stat().st_mode & 0o777 for path in store.root.glob("trajectories/*/*.jsonl")] == [0o600]


def test_an_older_wiki_is_closed_by_any_command_and_gains_no_commit(wt, store, git):
    for name in ("trajectories", ".local"):
        (store.root / name).chmod(0o755)
    (store.root / ".npmignore").unlink()
    (store.root / ".git/info/exclude").write_text("/.local/\n/trajectories/\n")
    head = git(store.root, "rev-parse", "HEAD")
    wt("ls")
    assert not open_to_others(store)
    wt("import", "-", input=TALK)
    assert (store.root / ".npmignore").read_text() == "*\n"
    assert (git(store.root, "rev-parse", "HEAD"), git(store.root, "status", "--short")) == (head, "")
