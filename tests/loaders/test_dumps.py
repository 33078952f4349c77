"""YAGO, Freebase, ConceptNet and KGTK."""

import pytest

from tests.loaders.helpers import edge, load, public

YAGO = [
    ("<id_m_1_a>", "<id_f_1_a>", "<occursSince>", '"1967-05-##"^^xsd:date'),
    ("<id_f_1_a>", "<Elvis>", "<isMarriedTo>", "<Priscilla_(actress)>"),
    ("<id_m_2_a>", "<id_f_1_a>", "<occursUntil>", '"197#-##-##"^^xsd:date'),
    ("<id_m_3_a>", "<id_f_1_a>", "<happenedIn>", "<Las_Vegas>"),
    ("<id_m_4_a>", "<id_absent_1_a>", "<occursSince>", '"1900-##-##"^^xsd:date'),
    ("", "<Elvis>", "rdfs:label", '"The \\u0022King\\u0022"@eng'),
    ("", "<Elvis>", "skos:prefLabel", '"Elvis"@eng'),
    ("", "<Elvis>", "rdfs:label", '"Der King"@deu'),
    ("", "<Elvis>", "<hasHeight>", '"1.82"^^<m>'),
    ("", "<Elvis>", "<wasBornOnDate>", '"19##-##-##"^^xsd:date'),
]


def test_yago_joins_meta_facts_to_their_facts(file):
    graph = load(file("".join("\t".join(row) + "\t\n" for row in YAGO)))
    period = {"start": 19670500, "end": 19700000, "end_precision": 8}
    assert graph.edges == {edge("Elvis", "isMarriedTo", "Priscilla_(actress)", **period)}
    assert graph.entities == {
        "Elvis": {
            "name": ["Elvis"],
            "aliases": ['The "King"'],
            "hasHeight": [1.82],
            "wasBornOnDate": [19000000],
            "wasBornOnDate_precision": [7],
        },
        "Priscilla_(actress)": {},
    }
    assert graph.counts["read"] == len(YAGO)
    turtle = "".join(f"#@ {id}\n" * bool(id) + "\t".join(row) + " .\n" for id, *row in YAGO)
    assert load(file("@base <http://yago-knowledge.org/resource/> .\n" + turtle)) == graph


def test_a_mid_has_one_spelling(file):
    ns, site = "http://rdf.freebase.com/ns", "www.freebase.com"
    dump = file(
        f"<{ns}/m.01>\t<{ns}/film.film.genre>\t<{ns}/g.02>\t.\n"
        f'<{ns}/m.01>\t<{ns}/film.film.runtime>\t"1.5"\t.\n'
        f'<{ns}/m.01>\t<{ns}/type.object.key>\t"/en/G$00FCn"\t.\n'
        f"<{ns}/m.01>\t<{ns}/common.topic.webpage>\t<http://example.org/G%FCn>\t.\n",
        "dump",
    )
    fb2m = file(f"{site}/m/01\t{site}/film/film/genre\t{site}/g/02 {site}/m/03\n", "fb2m")
    graph = load(dump, fb2m, file("/m/01\t/film/film/genre\t/m/03\n", "fb15k"))
    assert graph.triples == {("/m/01", "/film/film/genre", tail) for tail in ("/g/02", "/m/03")}
    assert graph.counts["duplicate"] == 2
    assert graph.entities["/m/01"] == {
        "/film/film/runtime": [1.5],
        "/type/object/key": ["/en/Gün"],
        "/common/topic/webpage": ["http://example.org/G%FCn"],
    }


def test_conceptnet(file):
    rows = [
        ("/r/IsA", "/c/en/ice_cream/n", "/c/en/food", '{"weight": 2.0}'),
        ("/r/Synonym", "/c/fr/glace", "/c/en/food", '{"weight": 0.5}'),
        ("/r/ExternalURL", "/c/en/food", "http://example.org/food", "{}"),
        ("/r/IsA", "/c/en/a", "/c/en/b", "{oops"),
    ]
    path = file("".join("\t".join(("/a/[x]", *row)) + "\n" for row in rows), "assertions.csv")
    graph = load(path, languages=["en"])
    assert graph.edges == {edge("/c/en/ice_cream/n", "IsA", "/c/en/food", weight=2.0)}
    assert graph.entities["/c/en/ice_cream/n"]["name"] == ["ice cream"]
    assert graph.entities["/c/en/food"]["ExternalURL"] == ["http://example.org/food"]
    assert graph.bad_lines == [4]
    assert len(load(path).edges) == 2
    assert load(path, min_weight=1).edges == load(path, relations=["/r/IsA"]).edges == graph.edges


def test_kgtk(file):
    rows = [
        "node2\tid\tlabel\tnode1",
        "^1990-01-01T00:00:00Z/9\tq\tP580\ts1",
        "Q2\ts1\tP26\tQ1",
        "Q2\ts2\tP26\tQ1",
        "'O\\'Neil'@en\ts3\tlabel\tQ1",
        "+1.5[1,2]Q11573\ts4\tP2048\tQ1",
        '"007"\ts5\tP1\tQ1',
    ]
    graph = load(file("\n".join(rows)))
    assert graph.edges == {edge("Q1", "P26", "Q2", start=19900000), edge("Q1", "P26", "Q2")}
    assert graph.entities == {"Q1": {"name": ["O'Neil"], "P2048": [1.5], "P1": ["007"]}, "Q2": {}}


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("yago2s", 7349 + 42),
        ("yago4.5/05-yago-final-full.tsv", 1100),
        ("freebase/fb-rdf-10k-head.nt.gz", 10000),
        ("freebase/two-topics.nt", 25),
        ("conceptnet", 764),
        ("kgtk/wikidata_sample.tsv", 9993),
        ("wikidata-rdf/truthy-sample.nt", 727),
    ],
)
def test_every_line_of_the_real_samples_is_accounted_for(name, read):
    counts = load(public(f"dumps/{name}")).counts
    assert (counts["read"], counts["rejected"]) == (read, 0)
