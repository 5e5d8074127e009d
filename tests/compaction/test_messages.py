import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conversations import DIALECTS, Call, bash, blocks, check_request, chores, prose, read, written
from wikitrace.compaction import Compactor, compact, recover
from wikitrace.compaction.view import in_tokens, size_of
from wikitrace.errors import NotFound, WikiError
from wikitrace.format.steps import leaves
from wikitrace.store.create import create_store

each_dialect = pytest.mark.parametrize("dialect", DIALECTS)


def shown(done):
    return "\n".join(leaves(done.messages))


def reasons(done):
    return [receipt.reason for receipt in done.receipts]


@each_dialect
def test_a_receipt_keeps_values_and_opens_the_original(store, wt, dialect):
    output = f"{prose('it')}made order_77413 in src/shop/cart.py \u2028é\r\n{prose('more')}  "
    messages = written(dialect, "Order it.", bash("./order", output), *chores(2))
    before = copy.deepcopy(messages)
    done = compact(store, messages)
    [receipt] = done.receipts
    assert f"wt open {receipt.ref}] order_77413 src/shop/cart.py" in shown(done)
    assert prose("it") not in shown(done)
    assert recover(store, receipt.ref) == [output]
    assert wt("open", receipt.ref, "--full", "--json").data["steps"][0]["text"] == output
    assert messages == before


def test_tests_that_pass_fail_and_pass_end_on_the_pass():
    runs = [bash("pytest", prose(word) + word) for word in ("PASS", "FAIL", "PASS")]
    done = compact(None, written("chat", "Test.", *runs))
    assert reasons(done) == ["duplicate", "resolved"]
    assert done.messages[-1]["content"] == runs[-1].result


@pytest.mark.parametrize("budget", [None, 2500, 1])
@each_dialect
def test_what_is_never_lost(dialect, budget):
    refusal = "The user doesn't want to proceed with this tool use. the user said:\nkeep the logs"
    messages = written(
        dialect,
        "Rule: be brief",
        bash("git push", "fatal: the remote hung up", error=True),
        bash("git status", "clean"),
        bash("make", "Error: no rule for all", error=True),
        bash("make 2>&1 | tail -5", "built"),
        bash("rm -r logs", refusal, error=True),
        Call("TodoWrite", {"todos": ["first plan"]}, "ok"),
        Call("TodoWrite", {"todos": ["ship the parser " * 20]}, "ok"),
        read("a.py", "pass", said="I'll use SQLite instead of Postgres, because no server is running."),
        *chores(60),
    )
    done = compact(None, messages, budget=budget)
    check_request(done.messages, messages)
    for kept in ("the remote hung up", "keep the logs", "ship the parser", "no server is running"):
        assert kept in shown(done)
    assert "no rule for all" not in shown(done)
    assert done.messages[-1] == messages[-1]
    assert done.over_budget == (budget == 1)


def test_a_long_open_failure_keeps_the_lines_that_say_what_failed():
    output = prose("setup") + "FAILED test_cart.py::test_total\n" + prose("teardown")
    done = compact(None, written("chat", "Test.", bash("pytest", output), *chores(3)))
    assert "of a failure" in shown(done) and "FAILED test_cart.py::test_total" in shown(done)


@pytest.mark.parametrize(
    ("again", "cut"), [(prose("new"), ["superseded"]), ("File unchanged.", []), ("Error: gone", [])]
)
def test_a_read_gives_way_only_to_one_that_shows_the_file(again, cut):
    assert (
        reasons(compact(None, written("chat", "Go.", read("a.py", prose("old")), read("a.py", again)))) == cut
    )


def test_a_failed_patch_is_resolved_by_another_to_the_same_file():
    def patch(line, result):
        return Call("apply_patch", {"input": f"*** Begin Patch\n*** Update File: a.py\n+{line}"}, result)

    failed = patch("one", f"apply_patch verification failed: {prose('it')}")
    assert reasons(compact(None, written("responses", "Go.", failed, patch("two", "Done")))) == ["resolved"]


@pytest.mark.parametrize(
    ("failed", "passed", "cut"),
    [
        ("go test ./a", "go test ./a 2>&1 | grep -v skip | tail", ["resolved"]),
        ("pytest", "pytest tests/a.py", []),
        ("cd a && pytest", "cd b && pytest", []),
        ("python - <<END\nprint(a)\nEND", "python - <<END\nprint(b)\nEND", []),
    ],
)
def test_only_the_same_command_resolves_a_failure(failed, passed, cut):
    runs = bash(failed, f"{prose('it', 5)}1 failed"), bash(passed, "ok")
    assert reasons(compact(None, written("chat", "Go.", *runs))) == cut


def test_an_id_that_a_call_made_outlasts_a_tight_budget():
    reads = [read(f"m{n}.py", f"name_{n}_of_many {prose(n)}") for n in range(200)]
    messages = written("chat", "Go.", bash("./release", f"{prose('a')}bld_7f3a91\n{prose('b')}"), *reads)
    assert "bld_7f3a91" in shown(compact(None, messages, budget=1500))


def test_a_file_stays_while_it_is_spoken_of():
    text = "".join(f"{n:6}→value = compute({n})\n" for n in range(1, 400))

    def in_view(said):
        script = ("Go.", read("src/a.py", text), *chores(30), bash("ls", "a", said=said))
        return "value = compute(7)\nvalue = compute(8)" in shown(compact(None, written("chat", *script)))

    assert in_view("Next comes a.py.")
    assert not in_view("Next comes b.py.")


@each_dialect
def test_a_long_argument_is_cut_and_the_call_keeps_its_shape(store, dialect):
    arguments = {"to": "ann", "body": prose("the plan"), "copies": [1, 2]}
    done = compact(store, written(dialect, "Go.", Call("send_mail", arguments, "sent"), *chores(2)))
    assert recover(store, done.receipts[0].ref) == [arguments]
    sent = json.dumps(done.messages).replace("\\", "")
    assert '"copies":[1,2]' in sent.replace(" ", "") and "[cut 31 lines" in sent


def test_output_given_back_as_a_users_message_is_cut():
    messages = [{"role": "user", "content": prose("the task")}]
    for n in range(4):
        output = f"<returncode>0</returncode>\n<output>\n{prose(n)}</output>"
        messages += [{"role": "assistant", "content": f"Why.\n```bash\n./step {n}\n```"}]
        messages += [{"role": "user", "content": output}]
    done = compact(None, messages)
    assert reasons(done) == ["old", "old"] and done.messages[0] == messages[0]


def test_pictures_count_by_area_and_are_kept(store):
    picture = {
        "type": "image",
        "source": {"type": "base64", "media_type": "image/png", "data": "AAAA" * 50_000},
    }
    messages = written("anthropic", "Look.", Call("screenshot", {}, [picture]), *chores(2))
    done = compact(store, messages)
    assert done.tokens_before < 4000 and "[cut 1 image" in shown(done)
    assert len(list(store.root.glob("trajectories/*/images/*.png"))) == 1


def test_a_budget_cuts_no_more_than_it_must():
    messages = written("chat", "Go.", *chores(10))
    whole = compact(None, messages).tokens_before
    assert compact(None, messages, budget=whole).messages == messages
    assert reasons(compact(None, messages, budget=whole - 10)) == ["old"]


def test_a_huge_newest_result_keeps_both_ends(store):
    output = f"FIRST\n{prose('é', 3000)}LAST"
    done = compact(store, written("chat", "Go.", bash("./dump", output)), budget=1000)
    assert 800 < done.tokens_after <= 1000 and "FIRST" in shown(done) and "LAST" in shown(done)
    assert recover(store, done.receipts[0].ref) == [output]


calls = st.builds(
    Call,
    st.sampled_from(["read_file", "edit_file", "run"]),
    st.fixed_dictionaries(
        {"path": st.sampled_from(["a.py", "b.py"])}, optional={"text": st.just(prose("x", 6))}
    ),
    st.sampled_from(["", "ok", "Error: no", prose('é"', 8), prose("id_1234", 60)]),
    st.sampled_from(["", "Shall I go on?"]),
    thinks=st.booleans(),
)
scripts = st.lists(calls | st.lists(calls, min_size=2, max_size=3) | st.just("Also this."), max_size=30)


@given(st.sampled_from(DIALECTS), scripts, st.sampled_from([0, 30]), st.none() | st.integers(1, 4000))
def test_any_run_stays_a_valid_request_and_is_counted_truly(dialect, script, more, budget):
    messages = written(dialect, "Go.", *script, *chores(more))
    done = compact(None, messages, budget=budget)
    check_request(done.messages, messages)
    assert done.tokens_after == in_tokens(size_of(done.messages)) <= done.tokens_before
    assert done.over_budget == (budget is not None and done.tokens_after > budget)
    check_request(compact(None, done.messages, budget=budget).messages, done.messages)


def test_a_turn_that_began_with_thinking_still_does_and_roles_alternate():
    earlier = bash("ls", "a", thinks=True)
    messages = written("anthropic", "Go.", earlier, "More.", bash("pwd", "/", thinks=True), *chores(50))
    messages[2]["content"].append({"type": "text", "text": messages.pop(3)["content"]})
    done = compact(None, messages, budget=2000)
    check_request(done.messages, messages)
    assert "More." in shown(done) and not done.over_budget
    assert [m["role"] for m in done.messages] == ["user", "assistant"] * (len(done.messages) // 2) + ["user"]


def test_the_same_input_gives_the_same_bytes_and_one_run(store, tmp_path):
    messages = written("chat", "Go.", *chores(40))
    compact(store, messages[:30])
    first, again = compact(store, messages), compact(store, messages)
    assert first == again == compact(create_store(tmp_path / "other")[0], messages)
    assert len(store.trajectory_files()) == 1


def test_two_branches_of_one_session_each_get_their_own_originals(store):
    for ending in ("left", "right"):
        messages = written("chat", "Go.", *chores(8), bash("./end", prose(ending)), *chores(2, 8))
        assert recover(store, compact(store, messages, session="s").receipts[-1].ref) == [prose(ending)]


def test_secrets_are_redacted_on_disk_and_a_changed_original_is_refused(store):
    secret = "ghp_" + "aB3dE6gH9" * 4
    done = compact(store, written("chat", "Go.", bash("env", f"{prose('env')}{secret}\n"), *chores(3)))
    [path] = store.root.glob("trajectories/*/*.jsonl")
    assert secret not in path.read_text() and "[redacted:" in recover(store, done.receipts[0].ref)[0]
    path.write_text(path.read_text().replace("about chore 0", "about chore 9"))
    with pytest.raises(WikiError, match="has changed since it was stored"):
        recover(store, done.receipts[1].ref)
    with pytest.raises(NotFound, match="no receipt"):
        recover(store, path.stem)


def test_nothing_is_stored_until_something_is_cut(store):
    assert not compact(store, written("chat", "Go.", *chores(1))).receipts
    assert not store.trajectory_files()


@pytest.mark.parametrize("budget", [None, 12_000])
@each_dialect
def test_between_batches_what_is_sent_only_grows(store, dialect, budget):
    compactor, before, batches = Compactor(store, budget=budget), [], 0
    for turns in range(70):
        messages = written(dialect, "Go.", *chores(turns))
        done = compactor.compact(messages)
        batches += done.messages[: len(before)] != before
        before = done.messages
        assert not done.over_budget
    check_request(before, messages)
    assert 2 <= batches <= 10
    assert all(recover(store, receipt.ref) for receipt in done.receipts)


def test_appending_equals_handing_over_the_list_and_another_list_starts_afresh():
    messages, other = written("chat", "Go.", *chores(9)), written("chat", "Stop.", *chores(12))
    compactor = Compactor(None)
    for message in messages:
        compactor.append(message)
    assert compactor.compact() == compact(None, messages)
    assert compactor.compact(other) == compact(None, other)


def test_a_cache_marker_that_moves_is_followed():
    compactor, messages = Compactor(None), written("anthropic", "Go.", *chores(8))
    for length in range(9, len(messages) + 1, 2):
        last = messages[length - 1]["content"][-1]
        last["cache_control"] = {"type": "ephemeral"}
        done = compactor.compact(messages[:length])
        marked = [b for m in done.messages for b in blocks(m, "tool_result") if "cache_control" in b]
        assert marked == [last] and len(done.receipts) == 2
        del last["cache_control"]


def test_output_fed_back_keeps_its_gist_and_its_budget(store):
    messages = written("chat", "Go.", bash("git push", "fatal: the remote hung up"))
    for round in range(6):
        done = compact(store, messages + written("chat", *chores(12, 12 * round))[1:], budget=1500)
        messages = done.messages
        assert not done.over_budget and shown(done).count("the remote hung up") == 1
    assert shown(done).count("wikitrace-fold") <= 2


def test_the_clients_own_objects_are_taken():
    from openai.types.chat import ChatCompletionMessage

    messages = written("chat", "Go.", *chores(4))
    objects = [ChatCompletionMessage(**m) if m["role"] == "assistant" else m for m in messages]
    assert reasons(compact(None, objects)) == ["old", "old"]


@pytest.mark.parametrize(
    ("messages", "budget", "says"),
    [
        ("hello", None, "not a str"),
        ([{"content": "x"}], None, "Message 1 has no `role`"),
        ([{"role": "assistant", "tool_calls": [3]}], None, "Message 1 has neither"),
        ([{"role": "user", "content": {1, 2}}], None, "holds a set"),
        ([{"role": "user", "content": float("nan")}], None, "cannot be sent as JSON"),
        ([], 0, "1 or more"),
    ],
)
def test_bad_input_is_named(messages, budget, says):
    with pytest.raises(WikiError, match=says):
        compact(None, messages, budget=budget)
