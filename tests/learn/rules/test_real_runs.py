"""The rules on public runs, and on what real clients wrote."""

from tests.learn.rules.runs import learn
from wikitrace.curate.check import check
from wikitrace.importing import import_runs


def test_every_client_yields_the_one_lesson(store, shared):
    folders = sorted(shared.glob("clients/*/transcripts/basic*"))
    runs = import_runs(store, [str(folder) for folder in folders]).runs
    (page,) = learn(store)
    assert (page.title, page.status) == ("Run `python3 check.py` with `PYTHONPATH=src`", "active")
    assert page.seen == len(runs) == len(folders)


def test_the_known_lessons_come_out_and_the_wrong_ones_do_not(store, shared):
    import_runs(store, [str(shared / "corpus" / name) for name in ("claude-code", "codex", "tau-bench")])
    pages = learn(store)
    active = "\n".join(page.title for page in pages if page.status == "active")
    for lesson in (
        "as `payment_id`, not a `certificate_…`",
        "Run `go get` and `git checkout -b` with `sandbox_permissions: require_escalated`",
        "check `available_seats` in `search_",
        "ask the user first, then make `payment_methods` add up",
        "check `amount` in `get_user_details`",
        "with `GOCACHE=/tmp/go-build`",
        "Under zsh, quote a URL",
        "After `modify_pending_order_items`, `modify_pending_order_address` fails",
    ):
        assert lesson in active
    text = "\n".join(f"{page.title} {page.body}" for page in pages)
    for wrong in (
        "$76",
        "send_certificate",
        "BatchUploadTimeout",
        "oldest ref",
        "switch case",
        "not been read",
        "too slow",
    ):
        assert wrong not in text
    assert not check(store).problems
