import bz2
import gzip
import hashlib
import io
import lzma
import sys
import tarfile
import tempfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pyarrow as pa
import pytest

from kgplatform import settings
from kgplatform.errors import KGPlatformError
from kgplatform.loaders import datasets, limits, source
from tests.loaders.helpers import edge, load, public

TEXT = "".join(f"e{i}\tr\te{i * i}\n" for i in range(500)).encode()


def zipped(data: bytes, name: str = "folder/facts.tsv") -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return buffer.getvalue()


def tarred(data: bytes, name: str = "facts.tsv") -> bytes:
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


STREAMS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": partial(pa.compress, codec="zstd", asbytes=True),
}
PACKERS = STREAMS | {"zip": zipped, "tar": tarred}


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
def test_compression_is_recognised_from_the_bytes(file, monkeypatch, pack):
    assert len(load(file(pack(TEXT))).edges) == 500
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pack(TEXT))))
    assert len(load("-").edges) == 500


@pytest.mark.parametrize("pack", STREAMS.values(), ids=STREAMS)
def test_concatenated_streams_are_read_to_the_end(file, pack):
    assert len(load(file(pack(TEXT) + pack(b"x\tr\ty\n"))).edges) == 501


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
def test_a_cut_archive_is_an_error(file, pack):
    with pytest.raises(KGPlatformError, match="cut short"):
        load(file(pack(TEXT)[:-40]))


def test_a_file_cut_within_a_line_is_an_error(file):
    with pytest.raises(KGPlatformError, match=r"cut short.*line 501"):
        load(file(TEXT + b"e1\tr"))


def test_bad_lines_cost_only_themselves_across_blocks(file, monkeypatch):
    monkeypatch.setattr(source, "SAMPLE_BYTES", 1000)
    monkeypatch.setattr(source, "BLOCK_BYTES", 2000)
    bad = [b"two\tcells", b"a\t\tb", b"caf\xe9\tr\tb", b"a\0\tr\tb", b"x" * 8001 + b"\tr\tb"]
    path = file(TEXT + b"\n" + b"\n".join(bad) + b"\n" + TEXT)
    graph = load(path)
    assert graph.counts == {"read": 1005, "duplicate": 500, "filtered": 0, "rejected": 5}
    assert graph.bad_lines == [502, 503, 504, 505, 506]
    assert "line 502: expected 3 columns" in graph.notes
    with pytest.raises(KGPlatformError, match="line 502"):
        load(path, strict=True)


def test_the_rejects_file_is_safe_to_open_in_a_spreadsheet(file, tmp_path):
    load(file(TEXT + b"=1+1\n"), rejects=tmp_path / "bad.tsv")
    assert (tmp_path / "bad.tsv").read_text().endswith("\t'=1+1\n")


def test_a_file_that_is_mostly_rejects_is_an_error_even_beside_a_good_one(file):
    with pytest.raises(KGPlatformError, match="mostly bad"):
        load(file(TEXT), file("a\tr\tb\na\t\tc\na\t\td\n", "bad.tsv"))


def test_limits(file, monkeypatch):
    with pytest.raises(KGPlatformError, match="longer than the limit"):
        load(file(gzip.compress(b"a\tr\tb\nc\tr\t" + b"x" * (limits.LINE_BYTES + 1), 1)))
    monkeypatch.setattr(limits, "RELATIONS", 2)
    with pytest.raises(KGPlatformError, match="over 2 relations"):
        load(file("a\tr1\tb\na\tr2\tb\na\tr3\tb\n"))


def test_a_folder_is_read_file_by_file(file, tmp_path):
    file("a\tr\tb\n", "in/one.tsv")
    file("<x:c> <x:r> <x:d> .\n", "in/deeper/two.nt")
    file("Words, words, words\n", "in/README.md")
    file(b"\x89PNG\r\n\x1a\n\0\0\0,|,", "in/picture.png")
    graph = load(tmp_path / "in")
    assert graph.triples == {("a", "r", "b"), ("x:c", "x:r", "x:d")}
    assert "picture.png" in graph.notes


def test_scratch_files_are_removed_even_after_an_error(file, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    load(file(tarred(TEXT)))
    with pytest.raises(KGPlatformError):
        load(file(tarred(b"a\tb\n")))
    assert not list(scratch.iterdir())


def test_benchmark_folder(file, tmp_path):
    file('007\tP1\t"b"\r\n', "set/train.txt")
    file(gzip.compress(b"007\tP1\tc\n"), "set/valid.txt.gz")
    file("c\tP1\t007\n", "set/test_negatives.txt")
    file("007\tBond\nunused\tNobody\n", "set/entity2text.txt")
    file('{"P1": {"label": "knows", "description": ""}}', "set/relations.json")
    file('{"007": ["Q5"]}', "set/entity2types.json")
    file('{"Q5": {"label": "human"}}', "set/types.json")
    graph = load(tmp_path / "set")
    assert graph.edges == {
        edge("007", "P1", '"b"'),
        edge("007", "P1", "c", status="valid"),
        edge("c", "P1", "007", status="test", negative=True),
    }
    assert graph.entities == {"007": {"name": ["Bond"], "types": ["human"]}, '"b"': {}, "c": {}}
    assert graph.relations["P1"] == ("P1", "knows", None)
    assert len(load(tmp_path / "set", types=["Q5"], relations=["knows"]).edges) == 2


def test_dated_benchmark_keeps_facts_with_odd_dates(file, tmp_path):
    file("0\t0\t1\t19##-##-##\t####-##-##\n1\t0\t0\t-44-##-##\t307-13047-09\n", "set/train.txt")
    file("<a>\t0\n<b>\t1\n", "set/entity2id.txt")
    file("<r>\t0\n", "set/relation2id.txt")
    assert load(tmp_path / "set").edges == {
        edge("a", "r", "b", start=19000000, start_precision=7),
        edge("b", "r", "a", start=-430000, end=3070000),
    }


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The address of a local server for the folder `site`, with an empty cache."""
    monkeypatch.delenv("KGPLATFORM_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(settings, "cache", lambda: tmp_path / "cache")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_url(file, site):
    file(gzip.compress(TEXT), "site/facts.tsv.gz")
    assert len(load(f"{site}/facts.tsv.gz").edges) == 500
    with pytest.raises(KGPlatformError, match="404"):
        load(f"{site}/absent.tsv")


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_a_data_set_is_downloaded_once_and_checked(file, site, monkeypatch, tmp_path, pack):
    archive = file(pack(TEXT, "Release/train.txt"), "site/set.archive")
    names = file("e1\tOne\n", "site/entity2text.txt")
    remotes = [
        datasets.Remote(f"{site}/set.archive"),
        datasets.Remote(f"{site}/entity2text.txt", hashlib.sha256(b"e1\tUno\n").hexdigest()),
    ]
    monkeypatch.setitem(datasets.DATASETS, "tiny", remotes)
    with pytest.raises(KGPlatformError, match="checksum"):
        load("tiny")
    assert [path.name for path in (tmp_path / "cache/datasets/tiny").iterdir()] == ["set.archive"]
    archive.unlink()
    names.write_text("e1\tUno\n")
    graph = load("Tiny")
    assert (len(graph.edges), graph.entities["e1"]) == (500, {"name": ["Uno"]})


def test_the_data_folder_comes_before_a_download(file, tmp_path, monkeypatch):
    file(TEXT, "data/wn18rr/train.txt")
    monkeypatch.setenv("KGPLATFORM_DATA", str(tmp_path / "data"))
    assert len(load("wn18rr").edges) == 500
    with pytest.raises(KGPlatformError, match="no file, folder or data set"):
        load("wn19")


@pytest.mark.parametrize(
    ("name", "read", "entities", "relations"),
    [("codex-s", 40198, 2034, 42), ("yago11k", 20509, 10623, 10), ("icews14", 90730, 7128, 230)],
)
def test_public_benchmarks_have_their_published_sizes(name, read, entities, relations):
    graph = load(public(name))
    assert (len(graph.edges), len(graph.entities), len(graph.relations)) == (
        read,
        entities,
        relations,
    )
