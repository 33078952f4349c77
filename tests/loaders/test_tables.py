import csv
import io
from datetime import date

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgplatform.errors import KGPlatformError
from kgplatform.loaders import source
from tests.loaders.helpers import edge, load

FACTS = {("NA", "knows", "007"), ("nan", "knows", "1e5"), ("Zoë", "likes", "NA")}
BODY = "NA,knows,007\nnan,knows,1e5\nZoë,likes,NA\n"
CLEAN = "head,relation,tail\n" + BODY
SPELLINGS = {
    "clean": CLEAN,
    "no header": BODY,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": BODY.replace(",", "|"),
    "spaces": BODY.replace(",", " "),
    "semicolons": CLEAN.replace(",", ";"),
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "padded": " Subject , PREDICATE,Object \n" + BODY.replace(",", " , "),
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "title": "Who knows whom,,\nExported today\n\n" + CLEAN,
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "reordered": "to,from,type\n007,NA,knows\n1e5,nan,knows\nNA,Zoë,likes",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "header repeated": CLEAN + CLEAN,
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_of_a_table_gives_the_same_facts(file, text):
    graph = load(file(text))
    assert graph.triples == FACTS
    assert not graph.counts["rejected"]


def test_columns_are_named_by_header_or_number(file):
    path = file("Film,Notes,Role,Person,From,Score\nAlien,x,director,Scott,1979-05,0.5\n")
    options = {"head": "film", "relation": "3", "tail": "Person", "weight": "Score"}
    graph = load(path, **options)
    assert graph.edges == {edge("Alien", "director", "Scott", start=19790500, weight=0.5)}
    assert "Notes" in graph.notes
    assert load(path, head="Film", tail="Person").triples == {("Alien", "Person", "Scott")}
    with pytest.raises(KGPlatformError, match="no column 'Movie'"):
        load(path, **options | {"head": "Movie"})


def test_a_users_own_status_column_is_not_ours_and_a_false_example_is_no_fact(file):
    graph = load(file("from,type,to,status,negative\na,r,b,active,0\na,r,c,former,1\n"))
    assert graph.edges == {edge("a", "r", "b")}
    assert "not loaded: status" in graph.notes


def test_an_unknown_header_is_never_loaded_as_a_fact(file):
    path = file("Actor,Credit,Movie\n" + "".join(f"a{i},played,m{i}\n" for i in range(8)))
    with pytest.raises(KGPlatformError, match="may be a header or a fact"):
        load(path)
    assert len(load(path, header=True).edges) == 8
    assert len(load(path, header=False).edges) == 9


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b;c,d;e\nf,g;h,i;j\n", "semicolons or by commas"),
        ("a\tr\tb\t1990\n", "column 4"),
        ("a\tb\nc\td\n", "which columns"),
        ("head,relation,tail,start\na,r,b,01/02/2024\n", "--date-format"),
        ("Just some words.\n", "no format"),
        ("head,relation,tail\n", "no facts"),
        ('{"h": "a", "r": "b", "t": "c"}\n', "no format"),
        ("", "is empty"),
    ],
)
def test_an_ambiguous_file_gets_a_message_that_names_the_cause(file, text, cause):
    with pytest.raises(KGPlatformError, match=cause):
        load(file(text))


def test_other_encodings_are_refused(file):
    with pytest.raises(KGPlatformError, match="UTF-8"):
        load(file(CLEAN.encode("utf-16")))


def test_the_same_triple_in_two_periods_is_two_facts(file):
    rows = "a;r;b;-0043-03-15;;1,5\na;r;b;02/01/1990;present;\na;r;b;1990-01-02;;2\n"
    graph = load(file("head;relation;tail;start;end;weight\n" + rows), date_format="%d/%m/%Y")
    assert graph.edges == {
        edge("a", "r", "b", start=-43 * 10000 + 315, weight=1.5),
        edge("a", "r", "b", start=19900102, weight=2.0),
    }


def test_quotes_between_tabs_are_text_unless_a_cell_needed_them(file):
    text = 'Bowie\tsang\t"Heroes"\n"Weird Al" Y\tsang\tEat It\nx\tsang\t"12"" mix"\n'
    assert {row[::2] for row in load(file(text)).triples} == {
        ("Bowie", '"Heroes"'),
        ('"Weird Al" Y', "Eat It"),
        ("x", '12" mix'),
    }


def test_stray_quotes_between_tabs_do_not_join_rows(file):
    assert len(load(file('a\tr\t"b\nc\tr\td\ne\tr\t12"\n')).edges) == 3


@pytest.mark.parametrize("text", ["1234.5", "1234,5", "1,234.5", "1.234,5", "1\xa0234,5"])
def test_weights_as_spreadsheets_write_them(file, text):
    graph = load(file(f"head;relation;tail;weight\na;r;b;{text}\na;r;c;1,234\n"))
    assert (graph.edges, graph.bad_lines) == ({edge("a", "r", "b", weight=1234.5)}, [3])


def test_an_unclosed_quote_costs_only_its_line(file):
    graph = load(file('head,relation,tail\na,r,"b\nc,r,d\ne,r,"f, g"\nh,r,"i\nj"\n'))
    assert graph.triples == {("c", "r", "d"), ("e", "r", "f, g"), ("h", "r", "i\nj")}
    assert graph.bad_lines == [2]


def test_a_quoted_cell_may_cross_blocks(file, monkeypatch):
    monkeypatch.setattr(source, "SAMPLE_BYTES", 64)
    monkeypatch.setattr(source, "BLOCK_BYTES", 37)
    rows = "".join(f'a{i},r,"b\n\n{i}"\n' for i in range(20))
    graph = load(file("head,relation,tail\n" + rows, "x.csv"))
    assert graph.triples == {(f"a{i}", "r", f"b\n\n{i}") for i in range(20)}


def test_a_second_file_gives_names_and_typed_attributes(file):
    facts = file("a\tr\tb\n", "facts.tsv")
    people = file(
        "ID,Name,Age,Height,Code,Born,Alive,Aliases\n"
        "a,Ann,30,1.5,007,1990-01-02,true,An|Annie\nc,NA,41,2,12,,false,\n",
        "people.csv",
    )
    graph = load(facts, entities=people)
    assert graph.entities["a"] == {
        "name": ["Ann"],
        "aliases": ["An", "Annie"],
        "Age": [30],
        "Height": [1.5],
        "Code": ["007"],
        "Born": [19900102],
        "Alive": [True],
    }
    assert graph.entities["c"]["Code"] == ["12"]
    assert graph.entities["b"] == {}
    assert load(people, facts) == graph
    assert load(facts, entities=pd.read_csv(people, dtype=str, keep_default_na=False)) == graph


def test_a_table_of_entities_with_unfamiliar_headers(file):
    facts = file("a\tr\tb\n", "facts.tsv")
    assert load(facts, entities=file("Person,Age\na,30\n")).entities["a"] == {"Age": [30]}
    assert load(facts, entities=file("Q1,Universe\n")).entities["Q1"] == {"name": ["Universe"]}
    assert "No id in the table" in load(facts, entities=file("year,name\n1990,a\n")).notes


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["Title"],
        [],
        ["Head", "Relation", "Tail", "Start"],
        ["007", "r", 12, date(2020, 1, 2)],
    ):
        book.active.append(row)
    book.active.append([None, "r", "x"])
    book.active.merge_cells("A4:A5")
    book.create_sheet("Notes").append(["written", "by", "me"])
    book.save(path := tmp_path / "book.xlsx")
    graph = load(path)
    assert graph.edges == {edge("007", "r", "12", start=20200102), edge("007", "r", "x")}
    assert "Notes" in graph.notes
    assert load(path, sheet="Notes").triples == {("written", "by", "me")}


def test_data_frame_and_parquet(tmp_path):
    frame = pd.DataFrame(
        {
            "source": ["NA", 7, None],
            "relation": pd.Categorical(["r"] * 3),
            "target": [1e10, 2, None],
            "start": pd.to_datetime(["2020-01-02", None, None]),
        }
    )
    graph = load(frame)
    assert graph.edges == {edge("NA", "r", "10000000000", start=20200102), edge("7", "r", "2")}
    assert graph.bad_lines == [3]
    frame.assign(source=["NA", "7", None]).to_parquet(tmp_path / "facts")
    assert load(tmp_path / "facts") == graph


cell = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r"), min_size=1)
cell = cell.filter(lambda text: text == text.strip() and not text.startswith("'"))


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.tuples(cell, cell, cell), min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("head", "relation", "tail"), *rows])
    path = tmp_path_factory.mktemp("csv") / "facts"
    path.write_bytes(text.getvalue().encode())
    assert load(path).triples == set(rows)
