import json

import pytest

from tests.learn.rules.runs import add, learn, say, titles, use

CERTIFICATE = "Error: certificate cannot be used to update a booking"


def pay(payment, error="", booking="B1"):
    return use("update_booking", error or "ok", bool(error), booking=booking, payment_id=payment)


def book(amount, error=""):
    return use("book", error or "ok", bool(error), user="u1", payments=[{"amount": amount}])


WAYS = {
    "pass a `gift_card_…` as `payment_id`, not a `certificate_…`": (
        pay("certificate_11", CERTIFICATE),
        pay("gift_card_22"),
    ),
    "make `payments` add up to the total price that the error gives": (
        book(299, "Error: amounts do not add up, total price is 375, but paid 299"),
        book(375),
    ),
    "take `payment_id` from `get_user`": (
        pay("card_11", "Error: payment method not found"),
        use("get_user", '{"cards": ["card_9074"]}', user="u1"),
        pay("card_9074"),
    ),
    "ask the user to check `zip`": (
        use("find_user", "Error: user not found", True, name="Al", zip="98178"),
        say("Sorry, 98187."),
        use("find_user", name="Al", zip="98187"),
    ),
    "ask the user to check `order`": (
        use("get_user", '{"orders": ["#W9502127"]}'),
        use("get_order", "Error: order not found", True, order="#W9502126"),
        say("My bad, it is 9502127."),
        use("get_order", order="#W9502127"),
    ),
    "write `day` in the form `NNNN-NN-NN`": (
        use("plan", "Error: bad date '03/04/2026'", True, day="03/04/2026"),
        use("plan", day="2026-03-04"),
    ),
    "pass `dry_run: false`": (
        use("ship", "Error: nothing was shipped", True, id=1, dry_run=True),
        use("ship", id=1, dry_run=False),
    ),
    "pass `query`, not `q`": (use("search", "Error: unknown field q", True, q="a"), use("search", query="a")),
    "call `unlock` on the same `door` first": (
        use("enter", "Error: the door is locked", True, door="d1"),
        use("unlock", door="d1"),
        use("enter", door="d1"),
    ),
    "call `login` first": (
        use("send", "Error: not logged in", True, to="al"),
        use("login", user="me"),
        use("send", to="al"),
    ),
    "call `modify` instead": (
        use("exchange", "Error: order is not delivered", True, order="W1", item="i1"),
        use("modify", order="W1", item="i1"),
    ),
}


@pytest.mark.parametrize("advice", WAYS)
def test_the_title_names_the_way_past(store, advice):
    for _ in range(1 + advice.startswith("ask")):  # a word with the user may fit one case only
        add(store, *WAYS[advice])
    (page,) = learn(store)
    assert page.title.endswith(f"`, {advice}") and page.status == "active"


def test_a_call_about_something_else_is_no_fix(store):
    add(
        store,
        use("get_order", order_id="W1"),
        use("cancel", "Error: order is not pending", True, order_id="W1", reason="late"),
        use("cancel", order_id="W2", reason="late"),
    )
    add(store, use("Read", "File does not exist.", True, file_path="a"), use("Read", file_path="b"))
    add(store, pay("card_1", "Error: rate limit reached"), pay("card_2"))
    assert titles(store) == []


def test_one_error_is_one_page_whose_words_follow_the_evidence(store):
    add(store, pay("certificate_11", CERTIFICATE), pay("gift_card_22"))
    learn(store)
    add(store, pay("certificate_33", CERTIFICATE.title(), "B2"), pay("credit_card_44", booking="B2"))
    (page,) = learn(store)
    assert "`gift_card_…` or `credit_card_…`" in page.title and page.seen == 2
    assert page.tally == "got past in 2 of 2 runs with this error"


def test_an_exact_remedy_that_meets_the_same_error_is_against(store):
    error = "Error: amounts do not add up, total price is {}, but paid {}"
    add(store, book(1, error.format(5, 1)), book(5))
    against = add(store, book(1, error.format(5, 1)), book(5, error.format(9, 5)))
    assert [citation.run for citation in learn(store)[0].against] == [against]


@pytest.mark.parametrize(
    ("error", "found", "check"),
    [
        ("not enough beds in R101", '[{"room": "R202", "rate": 9, "free_beds": 2}]', "check `free_beds`"),
        ("not enough credit on R101", '{"R101": {"left": 3}}', "check `left`"),
        ("room R101 is not open", '[{"room": "R202", "open": true}]', "pick one with `open: true`"),
        ("not enough credit on R101", '[{"room": "R101", "paid": 3}]', ""),
        ("room R101 is not open", '{"R101": {"open": true}, "R202": {"open": true}}', ""),
        ("not enough beds in R101", "R202 has free_beds {", ""),
    ],
)
def test_a_field_that_foretells_the_error_is_the_title(store, error, found, check):
    failed = use("hire", f"Error: {error}", True, guest="al", room="R101")
    add(store, use("list_rooms", found), failed, use("hire", guest="al", room="R202"))
    pages = learn(store)
    before = [page for page in pages if page.title.startswith("Before")]
    assert len(before) == bool(check) and not any("change `room`" in page.title for page in pages)
    for page in before:
        assert page.title.startswith(f"Before `hire`, {check} in `list_rooms`")
        assert "`room`" in page.body and error.replace("R101", "…") in page.body


def test_the_user_is_to_be_asked_while_every_run_asked(store):
    add(store, pay("certificate_11", CERTIFICATE), say("Use my gift card."), pay("gift_card_22"))
    assert "ask the user first, then pass a `gift_card_…`" in titles(store)[0]
    add(store, pay("certificate_11", CERTIFICATE), pay("gift_card_22"))
    assert "ask the user" not in titles(store)[0]


def test_a_json_error_is_told_by_its_message(store):
    error = json.dumps({"error": {"code": 400, "message": "Début invalide", "errors": [{"reason": "x"}]}})
    add(store, use("plan", error, True, at="9"), use("plan", at="9", zone="CET"))
    assert titles(store) == ["When `plan` says `Début invalide`, pass `zone` too"]


def test_escaped_errors_are_told_apart_found_and_quoted(store, wt):
    for error in ("余额不足，请先充值", "收款账户不存在"):
        failed = use("pay", json.dumps({"error": error}), True, to="a")
        add(store, failed, use("pay", to="a", slow=True))
    assert sorted(title.split("`")[3] for title in titles(store)) == ["余额不足，请先充值", "收款账户不存在"]
    assert wt("grep", "账户", "--layer", "steps", "--json").data["hits"]
    for title, quote in (
        ("Ask who is paid", "收款账户不存在"),
        ("Top up early", json.dumps("余额不足")[1:-1]),
    ):
        assert wt("note", title, "--quote", quote, "--json").data["evidence"]
    wt("check")
