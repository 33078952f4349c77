import csv
import io
import json
import subprocess
import sys

import pytest

from tests import processes


def test_formats(cli):
    query = "UNWIND [1, null] AS n RETURN n, '東京, x' AS text"
    assert cli.json("query", query) == [{"n": 1, "text": "東京, x"}, {"n": None, "text": "東京, x"}]
    assert cli.text("query", query, "--csv") == 'n,text\n1,"東京, x"\n,"東京, x"\n'
    assert cli.text("query", query) == "n  text\n-  -------\n1  東京, x\n   東京, x\n"
    assert cli.json("query", "UNWIND [] AS n RETURN n") == []
    assert cli.text("--json", "query", "-", input="RETURN 1 AS n") == '[{"n": 1}]\n'


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("5", 5),
        ("0.5", 0.5),
        ('"5"', "5"),
        ("007", "007"),
        ("1e5", "1e5"),
        ("NaN", "NaN"),
        ("[1]", [1]),
        ("a=b'", "a=b'"),
    ],
)
def test_parameters(cli, text, value):
    assert cli.json("query", "RETURN $x AS x", "--param", f"x={text}") == [{"x": value}]


def test_writing_needs_the_flag(cli, graph):
    assert "--write" in cli.error("query", f"CREATE (:{graph.name})")
    count = f"MATCH (n:{graph.name}) RETURN count(n) AS n"
    assert cli.json("query", count) == [{"n": 0}]
    cli.text("query", f"CREATE (:{graph.name})", "--write")
    assert cli.json("query", count) == [{"n": 1}]


def test_graph_values_and_dates(cli):
    query = """
        CREATE p = (a:A {on: date('2020-02-03')})<-[r:R {w: 1}]-(:B)
        RETURN a, r, p, duration('P1D') AS d, point({x: 1, y: 2}) AS at, 0.0 / 0.0 AS nan
    """
    assert "(:A {on: 2020-02-03})<-[:R {w: 1}]-(:B)" in cli.text("query", query, "--write")
    [row] = cli.json("query", query, "--write")
    assert row["a"] == {"labels": ["A"], "properties": {"on": "2020-02-03"}}
    assert row["r"] == {"type": "R", "properties": {"w": 1}}
    assert (len(row["p"]["nodes"]), row["d"], row["at"]["y"], row["nan"]) == (2, "P1D", 2, None)


def test_text_stays_text(cli):
    query = "RETURN '=1+1' AS formula, -3 AS number, '\\u001b[2J' AS escape"
    assert list(csv.reader(io.StringIO(cli.text("query", query, "--csv"))))[1][:2] == [
        "'=1+1",
        "-3",
    ]
    assert "\x1b" not in cli.text("query", query)


def test_errors_have_their_position(cli):
    assert "line 1, column 10" in cli.error("query", "MATCH (n RETURN n")
    assert "by zero" in cli.error("query", "RETURN 1 / 0", "--json")
    assert "year" in cli.error("query", "RETURN date({year: -44})")


def test_a_large_result_streams(cli):
    assert (
        len(json.loads(cli.text("query", "UNWIND range(1, 2500) AS n RETURN n", "--json"))) == 2500
    )
    process = processes.start("query", "UNWIND range(1, 2000000000) AS n RETURN n", "--csv")
    assert [process.stdout.readline() for _ in range(2)] == ["n\n", "1\n"]
    process.stdout.close()
    assert (process.wait(120), process.stderr.read()) == (0, "")


def test_integers_beside_nulls_keep_their_digits(db):
    assert db.query("UNWIND [9007199254740993, null] AS n RETURN n")["n"][0] == 9007199254740993


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], "numpy"), (["graphs"], "torch"), (["graphs"], "duckdb")],
)
def test_commands_import_only_what_they_need(db, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "kgplatform", *arguments]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "click" in imported
    assert f" {unwanted}\n" not in imported
