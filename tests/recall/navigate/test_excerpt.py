"""The steps that a descent shows are the proof: what changed, and where the new value came from."""

import json

import pytest

from tests.made import make_page, make_run, proof
from wikitrace import Wiki
from wikitrace.format.text import clip, tokens

FULL = "Error: no beds left in R101"
STAY = {f"field_{number}": f"value {number}" for number in range(12)}


def exchange(*turns):
    steps = [{"kind": "user", "text": "Book a room."}]
    for tool, given, text in turns:
        steps.append({"kind": "call", "tool": tool, "input": given})
        steps.append({"kind": "result", "call": len(steps) + 1, "text": text, "error": "Error" in text})
    return steps


def descend(store, steps, runs=4, budget=None, **page):
    made = [make_run(store, f"{number}" * 12, steps) for number in range(1, runs + 1)]
    make_page(store, "p", [proof(run, steps=range(3, len(steps) + 2), quote=FULL) for run in made], **page)
    return Wiki().descend("p", budget=budget)


def hire(room, text="Booked. " * 100, **more):
    return "hire", {**STAY, "rooms": [{"room": room, "nights": 2}], **more}, text


@pytest.mark.parametrize("budget", [500, 1000, 4000])
def test_a_call_with_many_fields_shows_the_changed_one_whole_and_shreds_none(store, budget):
    descent = descend(store, exchange(hire("R101", FULL, late=True), hire("R202")), budget=budget)
    text = descent.evidence[0].text
    assert all(f'rooms: [{{"room":"{room}","nights":2}}]' in text for room in ("R101", "R202"))
    assert "(12 more fields, as in step 3; without late)" in text
    assert not any("…" in line for line in text.splitlines() if "field_" in line)
    assert tokens(str(descent)) <= budget


def test_a_look_up_is_cut_to_the_records_in_play_and_the_fields_that_the_page_names(store):
    rooms = [{"room": f"R{n}", "view": "sea " * 20, "beds": n % 101} for n in range(90, 300)]
    steps = exchange(("list_rooms", {}, json.dumps(rooms)), hire("R101", FULL), hire("R203"))
    text = descend(store, steps, title="Before `hire`, check `beds` in `list_rooms`").evidence[0].text
    assert '{"room":"R101","beds":0,…}' in text and '{"room":"R203","beds":1,…}' in text


def test_a_look_up_in_plain_text_is_cut_around_the_id(store):
    rooms = "\n".join(f"R{n} has {n % 101} beds" for n in range(10, 900))
    steps = exchange(("list_rooms", {}, rooms), hire("R101", FULL), hire("R203"))
    assert "R101 has 0 beds" in descend(store, steps).evidence[0].text


def test_each_retry_is_set_beside_the_call_that_it_mended(store):
    leave = {"leave": "granted", "why": "The same long reason for both of these calls. " * 3}
    turns = [
        ("sh", {"cmd": command, **more}, text)
        for command in ("fetch the rooms", "hire R101")
        for more, text in (({}, FULL), (leave, "done"))
    ]
    assert descend(store, exchange(*turns), runs=1).evidence[0].text.count("leave: granted") == 2


def test_a_cut_never_makes_a_text_longer():
    assert all(len(clip("x" * size, limit)) <= size for size in range(30) for limit in range(30))


def test_with_no_room_for_steps_the_summary_and_the_quote_stand_in(store):
    text = str(descend(store, exchange(hire("R101", FULL), hire("R202")), budget=100))
    assert f"Quote: `{FULL}`" in text and "The import path was set." in text and "whole steps" in text


@pytest.mark.parametrize("budget", range(80, 200, 20))
def test_an_outline_never_shows_a_failed_call_without_its_error(store, budget):
    make_run(store, steps=exchange(*[("go", {}, FULL * 9)] * 3))
    kinds = [line.kind for line in Wiki().descend("3fa9c2d4", budget=budget).steps]
    assert kinds.count("call") <= kinds.count("error")
