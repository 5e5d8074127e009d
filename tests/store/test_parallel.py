import operator
import os
import subprocess
import sys
import time

import pytest

from wikitrace import Wiki
from wikitrace.importing import import_data
from wikitrace.store import parallel as workers
from wikitrace.store.create import create_store
from wikitrace.store.parallel import parallel_map

KILLED = """
import os, sys, time
from wikitrace.store import Store, parallel as workers
workers.cores, workers._SHARE = lambda: 2, 1
jobs = [("__import__('os').getpid()",)] * 2 + [("__import__('time').sleep(60)",)] * 2
with Store.open().lock(), workers.parallel_map(eval, jobs) as results:
    print(next(results), next(results), flush=True)
    time.sleep(60)
"""


@pytest.fixture(autouse=True)
def two_workers(monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: 2)
    monkeypatch.setattr(workers, "_SHARE", 2)


def gathered(function, jobs):
    with parallel_map(function, jobs) as results:
        return list(results)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def test_results_keep_their_order_whatever_their_size():
    jobs = [("x", n * 50_000) for n in range(9)]
    assert gathered(operator.mul, jobs) == ["x" * size for _, size in jobs]


def test_only_many_jobs_start_workers_and_none_is_left():
    assert gathered(os.getpid, [()] * 3) == [os.getpid()] * 3
    pids = set(gathered(os.getpid, [()] * 4))
    assert len(pids - {os.getpid()}) == 2
    assert not any(map(is_running, pids))


def test_an_error_is_raised_as_it_would_be_without_workers():
    with parallel_map(int, [("1",), ("2",), ("three",), ("4",)]) as results:
        assert (next(results), next(results)) == (1, 2)
        with pytest.raises(ValueError, match="three"):
            next(results)


def test_the_work_is_done_where_no_worker_starts(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
    assert gathered(os.getpid, [()] * 4) == [os.getpid()] * 4


@pytest.mark.skipif(sys.platform == "win32", reason="needs ps")
def test_a_killed_parent_frees_the_lock_and_leaves_no_worker(store):
    with subprocess.Popen([sys.executable, "-c", KILLED], stdout=subprocess.PIPE) as parent:
        pids = list(map(int, parent.stdout.readline().split()))
        assert len(set(pids) - {parent.pid}) == 2
        assert all(map(is_running, pids))
        parent.kill()
    with store.lock(timeout=0):
        deadline = time.monotonic() + 20
        while any(map(is_running, pids)):
            assert time.monotonic() < deadline
            time.sleep(0.05)


def learned(folder):
    store = create_store(folder)[0]
    for number in range(6):
        steps = [{"kind": "run"}, {"kind": "user", "text": f"Run check{number}.py."}]
        for prefix, text in (
            ("", f"ModuleNotFoundError: No module named 'calc{number}'"),
            ("PYTHONPATH=src ", "ok"),
        ):
            steps.append(
                {"kind": "call", "tool": "Bash", "input": {"command": f"{prefix}python3 check{number}.py"}}
            )
            steps.append({"kind": "result", "call": len(steps), "text": text, "error": not prefix})
        import_data(store, steps)
    wiki = Wiki(store.root)
    assert wiki.compile().added
    texts = {path.relative_to(store.root): path.read_bytes() for path in store.root.glob("[is]*/**/*.md")}
    return texts, [
        wiki.recall("No module named calc3", layer=layer) for layer in ("insights", "summaries", "steps")
    ]


def test_workers_learn_and_index_the_same(tmp_path, monkeypatch):
    together = learned(tmp_path / "together")
    monkeypatch.setattr(workers, "cores", lambda: 1)
    assert together == learned(tmp_path / "alone")
    assert all(together[1])
