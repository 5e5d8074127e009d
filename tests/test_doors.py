"""An argument that is declared on a method of `Wiki` reaches the command and the tool."""

import json
from typing import Annotated

import jsonschema
import pytest

from tests.made import make_page, make_run, proof
from wikitrace import Tools, Wiki
from wikitrace.arguments import Help
from wikitrace.sdk.tools import TOOLS, Tool

# As the first release offered them. Never edit these to pass.
LESSON = {"title", "body", "quote", "run", "when", "topic"}
RELEASED = {
    "ls": {"topic", "budget"},
    "open": {"ref", "page", "budget"},
    "descend": {"ref", "budget"},
    "recall": {"query", "limit", "layer", "gate", "budget"},
    "note": LESSON,
    "correct": {"page", *LESSON},
    "feedback": {"page", "helped", "run"},
    "brief": {"run", "budget"},
    "submit": {"answer"},
}


def test_tools_keep_their_arguments_and_offer_no_unbounded_output(store):
    offered = {tool["name"]: tool["input_schema"] for tool in Tools(only=TOOLS).anthropic()}
    for name, arguments in RELEASED.items():
        assert arguments <= offered[f"wt_{name}"]["properties"].keys(), name
    for schema in offered.values():
        jsonschema.Draft202012Validator.check_schema(schema)
        assert not schema["properties"].keys() & {"all", "full"}


def test_one_declaration_makes_an_option_and_a_checked_argument(store, wt, monkeypatch):
    def ls(self, *, max_age: Annotated[int, Help("The oldest to list.", "DAYS")] = 7, private: str = ""):
        """List the young ones."""
        return max_age * 2

    monkeypatch.setattr(Wiki, "ls", ls)
    monkeypatch.setitem(TOOLS, "ls", Tool(ls))
    help = wt("ls", "--help").stdout
    assert "List the young ones." in help and "--max-age DAYS" in help and "private" not in help
    assert (wt("ls").stdout, wt("ls", "--max-age", "3").stdout) == ("14\n", "6\n")
    wt("ls", "--max-age", "0", code=2)
    tools = Tools(only="ls")
    assert tools.anthropic()[0]["description"] == "List the young ones."
    assert (tools.call("wt_ls"), tools.call("wt_ls", {"max_age": "3"})) == ("14", "6")
    assert "whole number" in tools.call("wt_ls", {"max_age": 0})
    assert "No argument" in tools.call("wt_ls", {"private": "x"})


@pytest.mark.parametrize(
    ("name", "words", "arguments"),
    [
        ("ls", ["python"], {"topic": "python"}),
        ("open", ["3fa9:4", "--budget", "200"], {"ref": "3fa9:4", "budget": 200}),
        ("descend", ["pythonpath"], {"ref": "pythonpath"}),
        ("runs", ["--limit", "1"], {"limit": 1}),
    ],
)
def test_every_door_gives_the_same_answer(store, wt, name, words, arguments):
    make_page(store, evidence=[proof(make_run(store))])
    text = str(getattr(Wiki(), name)(**arguments))
    assert wt(name, *words).stdout == f"{text}\n"
    assert Tools(only=name).call(f"wt_{name}", json.dumps(arguments)) == text


def test_only_a_person_at_the_terminal_needs_no_proof(store, wt, monkeypatch):
    monkeypatch.setattr("wikitrace.cli.common.can_ask", lambda: True)
    assert wt("note", "Water the ferns weekly", "--json").data["status"] == "active"
    assert Wiki().note("Tag each release").status == "candidate"
    assert "candidate" in Tools().call("wt_note", {"title": "Rotate the logs"})
