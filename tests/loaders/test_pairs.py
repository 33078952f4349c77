import gzip
import random

import pytest

from kgplatform.errors import KGPlatformError
from kgplatform.loaders.pairs import read_pairs
from tests.loaders.helpers import load

PAIRS = [["007", "NA", False], ["a, b", "北京", True]]
CLEAN = "007\tNA\na, b\t北京\ttrusted\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        gzip.compress(CLEAN.encode()),
        '# by hand\n "007" \tNA\t\t\n\t\t\n"a, b"\t北京\tYes',
        'Known pairs\n007,NA,no\n"a, b",北京,1\n',
        "007;NA;\na, b;北京;x\n",
    ],
)
def test_pairs_are_read_however_they_were_saved(file, content):
    assert read_pairs(file(content)).to_numpy().tolist() == PAIRS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n", "no pairs"),
        ("a\tb\nc\n", "Line 2"),
        ("a\tsameAs\tb\n", "Line 1"),
        (b"a\tb\n\xe9\tc\n", "UTF-8"),
        (CLEAN.encode("utf-16"), "UTF-16"),
        (b"PK\x03\x04", "not a text file"),
    ],
)
def test_other_files_are_refused(file, content, message):
    with pytest.raises(KGPlatformError, match=message):
        read_pairs(file(content))


@pytest.mark.parametrize("seed", range(3))
def test_dbp15k_is_the_same_whatever_its_numbers_and_order(file, seed):
    shuffle = random.Random(seed)
    n, zh, en = shuffle.sample(range(99), 6), "http://zh.example/", "http://example/"
    files = {
        "ent_ids_1": [(n[0], f"{zh}resource/北京"), (n[1], f"{zh}resource/AC/DC_(band)")],
        "ent_ids_2": [(n[2], f"{en}resource/Beijing"), (n[3], f"{en}resource/China")],
        "rel_ids_1": [(n[4], f"{zh}property/likes")],
        "triples_1": [(n[0], n[4], n[1]), (n[1], n[4], n[1])],
        "triples_2": [(n[2], 7, n[3])],
        "ref_ent_ids": [(n[0], n[2])],
    }
    for name, rows in files.items():
        lines = ["\t".join(map(str, row)) + "\n" for row in shuffle.sample(rows, len(rows))]
        folder = file("".join(lines), f"zh_en/{name}").parent
    graph, (city, band) = load(folder, side=1), (uri for _, uri in files["ent_ids_1"])
    assert graph == load(folder / "triples_1")
    assert graph.entities == {city: {"name": ["北京"]}, band: {"name": ["AC/DC (band)"]}}
    assert graph.triples == {(head, f"{zh}property/likes", band) for head in (city, band)}
    assert load(folder, side=2).triples == {(f"{en}resource/Beijing", "7", f"{en}resource/China")}
    [pair] = read_pairs(folder / "ref_ent_ids").to_numpy().tolist()
    assert pair == [city, f"{en}resource/Beijing", False]
    with pytest.raises(KGPlatformError, match="--side 1"):
        load(folder)
