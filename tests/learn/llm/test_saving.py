"""The yes is written into the user's own settings, and the rest of that file stays as they wrote it."""

import pytest

from wikitrace.errors import WikiError
from wikitrace.learn.llm.config import config_path
from wikitrace.learn.llm.saving import save_settings


def write(text):
    config_path().parent.mkdir(parents=True, exist_ok=True)
    config_path().write_bytes(text.encode())


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "model:\n  batch: 5\n"),
        ("# Mine", "# Mine\nmodel:\n  batch: 5\n"),
        ("other: [1,   2]\n", "other: [1,   2]\nmodel:\n  batch: 5\n"),
        ("model:  # later\nother: 1\n", "model:  # later\n  batch: 5\nother: 1\n"),
        ("model:\n    # größer\n    name:   'm'\n", "model:\n    batch: 5\n    # größer\n    name:   'm'\n"),
        ("\ufeffmodel:\r\n  name: m\r\n", "\ufeffmodel:\r\n  batch: 5\r\n  name: m\r\n"),
        ("model:\n  name: é\n  batch:   9  # many", "model:\n  name: é\n  batch:   5  # many\n"),
        ("model:\n  batch:\n  name: m\n", "model:\n  batch: 5\n  name: m\n"),
        ("model: {name: m}\n", 'model: {"batch": 5, name: m}\n'),
        ('{"model": {}}\n', '{"model": {"batch": 5}}\n'),
        ("{}\n", '{"model": {"batch": 5}}\n'),
    ],
)
def test_only_the_key_changes(before, after):
    write(before)
    save_settings(batch=5)
    assert config_path().read_bytes().decode() == after


@pytest.mark.parametrize(
    "text", ["model: [", "model:\n  name: m\n  timeout: &t 9\n  batch: *t\n", "a: 1\n...\n"]
)
def test_a_file_that_cannot_be_patched_is_left_alone(text):
    write(text)
    with pytest.raises(WikiError, match="yourself: batch: 5"):
        save_settings(batch=5)
    assert config_path().read_text() == text


def test_a_link_stays_a_link_and_a_private_file_private(tmp_path):
    dotfile = tmp_path / "dotfile.yaml"
    dotfile.touch(0o600)
    config_path().parent.mkdir(parents=True)
    config_path().symlink_to(dotfile)
    save_settings(command="claude", after_session=True)
    assert dotfile.read_text() == 'model:\n  command: "claude"\n  after_session: true\n'
    assert config_path().is_symlink() and dotfile.stat().st_mode & 0o777 == 0o600
