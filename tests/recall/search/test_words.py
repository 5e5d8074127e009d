import pytest
from hypothesis import given
from hypothesis import strategies as st

from wikitrace.model.calls import Call
from wikitrace.model.words import forms, index_terms, term_set
from wikitrace.recall.index.cues import Trap, actions_of, takes_in, traps


@pytest.mark.parametrize(
    ("asked", "written"),
    [
        ("cancelled", "cancellation"),
        ("retries", "retry"),
        ("bought", "buying"),
        ("user_id", "userId"),
        ("parser", "HTTPParser"),
        ("cafe", "Café"),
        ("caf\u00e9", "cafe\u0301"),
        ("ＡＰＩ", "api"),
        ("STRASSE", "straße"),
        ("缓存", "请先清除缓存再构建"),
        ("锁", "数据库锁定"),
        ("キャッシュ", "ビルドキャッシュを消す"),
        ("docker", "用docker构建"),
        ("миграция", "миграции"),
        ("деплой", "Перед деплоем"),
        ("फ़ाइल", "फ़ाइलों को हटाएं"),
    ],
)
def test_forms_of_a_word_meet(asked, written):
    assert term_set(asked) and term_set(asked) <= term_set(written)


@pytest.mark.parametrize(
    "filler",
    [
        "Kannst du das jetzt machen?",
        "Mais pas comme ça",
        "¿Qué es esto?",
        "Нет, это не то",
        "不是这个",
        "これです",
    ],
)
def test_words_that_carry_no_meaning_give_no_terms(filler):
    assert term_set(filler) == set()


def test_another_languages_stop_words_still_count_in_english_and_code():
    assert term_set("workers die in the bin") == {"worker", "die", "bin"}
    assert {"bin", "man"} <= term_set("run /usr/bin/man die")


@pytest.mark.parametrize(
    ("asked", "written"),
    [("Datei", "Die Dateien sind nicht da"), ("desplegar", "No lo desplegamos con la rama")],
)
def test_forms_meet_in_other_languages_with_latin_letters(asked, written):
    assert set(forms(asked)) & set(index_terms(written))


@given(st.text(st.characters(exclude_categories=())))
def test_a_term_is_one_token_to_fts5(text):
    assert all(term and all(c.isalnum() or not c.isascii() for c in term) for term in term_set(text))


@pytest.mark.parametrize(
    ("failed", "worked", "warned", "spared"),
    [
        ("go test ./a", "GOCACHE=/tmp/c go test ./a", "cd x && go test ./b", "GOCACHE=/x go test ./b"),
        ("go test ./a", "GOCACHE=/tmp/c go test ./a", "go test ./b | tail", "go build ./a"),
        ("gh api a/b?c=1", "gh api 'a/b?c=1'", "gh api x?y=2", "gh api x/y"),
        ("git push", "git push -u origin a", "git push 2>&1", "git push -u origin other"),
        ("mise run test:ci", "mise run test", "mise run test:ci", "mise run lint"),
    ],
)
def test_a_trap_is_what_set_the_failure_apart(failed, worked, warned, spared):
    def call(command):
        return Call("bash", command)

    def caught(command):
        return any(
            c.head == trap.head and trap.catches(c) for c in actions_of(Call("Shell", {"cmd": command}))
        )

    [trap] = traps(call(failed), [call(worked)])
    assert caught(warned) and not caught(spared)
    assert traps(call(failed), [call(failed)]) == []


def test_a_trap_in_a_tools_arguments_ignores_the_ids():
    failed, worked = (Call("pay", {"trip": "A1", "by": by}) for by in ("voucher_12", "card_34"))
    assert traps(failed, [worked]) == [Trap("pay", ["by=voucher_#"], ["by=card_#"])]


@pytest.mark.parametrize(
    ("glob", "path", "taken"),
    [
        ("src/**/*.py", "/home/a/src/b.py", True),
        ("src", "src\\deep\\b.py", True),
        ("./docs/", "docs/a.md", True),
        ("src", "resources/src.txt", False),
        ("*.go", "main.py", False),
    ],
)
def test_paths(glob, path, taken):
    assert takes_in([glob], [path]) is taken
