import gzip
import json
import sys

import pytest

from tests import samples
from tests.packed import zipfile, zstd
from wikitrace.errors import WikiError
from wikitrace.importing import read_steps, readers
from wikitrace.importing.readers import parsing, source

START = samples.jsonl(samples.claude_code())


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty"),
        (b"# Notes\n\nNothing here.\n", "no known format"),
        (b'{"name": "a package"}', "no known format"),
        (b'{\n  "messages": [\n    oops,\n' + b" " * 50 + b"]}", "not valid at line 3"),
        (b'{\n  "messages": [{"role": "us', "ends too early"),
        (b"[" * 100_000, "nests more than 100"),
        (START + b'{"novel": ' + b"[" * 150 + b"]" * 150 + b"}\n", "nests more than 100"),
        (START + b"x\n" * 2000, "1,000 lines"),
        (b"\x1f\x8b" + b"not gzip at all", "gzip data is damaged"),
        (zstd.compress(START)[:4] + b"\xff" * 50, "zstd data is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_file_and_the_cause(project, data, reason):
    (project / "given").write_bytes(data)
    with pytest.raises(WikiError, match=f"given: .*{reason}"):
        read_steps(project / "given")


@pytest.mark.parametrize("pack", [gzip.compress, zstd.compress], ids=["gzip", "zstd"])
def test_a_bomb_is_refused(project, pack):
    (project / "given").write_bytes(pack(START) + pack(b" " * 999_999 + b"\n") * 500)
    with pytest.raises(WikiError, match="500 times its size"):
        read_steps(project / "given")


def test_a_gzip_file_that_is_cut_short_gives_the_lines_that_it_has(project):
    (project / "whole").write_bytes(START)
    (project / "cut").write_bytes(gzip.compress(START + START, compresslevel=0)[: len(START) + 50])
    assert read_steps(project / "cut") == read_steps(project / "whole")


def test_a_line_past_the_limit_is_refused(project, monkeypatch):
    monkeypatch.setattr(parsing, "MAX_LINE", 2 << 20)
    (project / "given").write_bytes(START + samples.jsonl([samples.claude_row(9, "user", "x" * (3 << 20))]))
    with pytest.raises(WikiError, match="longer than 2 MB"):
        read_steps(project / "given")


@pytest.mark.parametrize("indent", [None, 1])
def test_records_may_straddle_chunks(project, monkeypatch, indent):
    rows = samples.claude_code()
    (project / "given").write_bytes(json.dumps(rows, indent=1).encode() if indent else START)
    whole = read_steps(project / "given")
    monkeypatch.setattr(source, "CHUNK", 7)
    assert read_steps(project / "given") == whole


def test_another_package_can_add_a_reader(project, monkeypatch, request):
    (project / "diary-1.dist-info").mkdir()
    (project / "diary-1.dist-info/METADATA").write_text("Name: diary\nVersion: 1\n")
    (project / "diary-1.dist-info/entry_points.txt").write_text("[wikitrace.readers]\ndiary = diary_reader\n")
    (project / "diary_reader.py").write_text(
        "def detect(source): return source.has('dear')\n"
        "def read(source): return ({'kind': 'user', 'text': r['dear']} for r in source.records())\n"
    )
    monkeypatch.syspath_prepend(project)
    request.addfinalizer(lambda: (readers._plugins.cache_clear(), sys.modules.pop("diary_reader", None)))
    readers._plugins.cache_clear()
    [[header, step]] = read_steps(samples.write(project / "given", [{"dear": "Hello."}]))
    assert (header["source"], step["text"]) == ("diary", "Hello.")


def test_an_inspect_log_reads_the_same_with_zstandard(project, shared):
    deflated = shared / "corpus/inspect/websearch-addition.eval"
    with (
        zipfile.ZipFile(deflated) as old,
        zipfile.ZipFile(project / "new", "w", zipfile.ZIP_ZSTANDARD) as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name))
    assert read_steps(project / "new") == read_steps(deflated) != []
