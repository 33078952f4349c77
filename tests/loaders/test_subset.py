import networkx as nx
import pytest

from kgplatform.errors import KGPlatformError
from tests.loaders.helpers import load

FACTS = """head,relation,tail,start,end,weight
a,knows,b,1990,1995,1
a,knows,b,1990,1995,1
b,knows,c,1996-03,,0.2
c,likes,d,,1980,
d,type,robot,,,
"""
NAMES = "id,name,type\nd,Dee,\nc,Cy,\nb,Bo,person\na,Al,person\nz,Zed,person\n"


@pytest.mark.parametrize(
    ("options", "heads", "entities"),
    [
        ({"relations": ["knows"]}, "ab", "a b c"),
        ({"types": ["person"]}, "ab", "a b c z"),
        ({"types": ["robot"]}, "d", "d robot"),
        ({"only": ["Cy", "a"]}, "ac", "a b c d"),
        ({"seeds": ["Bo"]}, "ab", "a b c"),
        ({"seeds": ["b"], "hops": 0}, "", "b"),
        ({"seeds": ["d"], "hops": 9, "relations": ["likes"]}, "c", "c d"),
        ({"since": "1995-12-31", "until": 1996}, "abd", "a b c d robot"),
        ({"until": "1989"}, "cd", "c d robot"),
        ({"min_weight": 0.5}, "acd", "a b c d robot"),
        ({"limit": 2}, "ab", "a b c"),
        ({"limit": 0}, "", ""),
    ],
    ids=str,
)
def test_subsets_keep_their_facts_and_the_names_of_their_entities(file, options, heads, entities):
    facts, names = file(FACTS, "facts.csv"), file(NAMES, "names.csv")
    graph = load(facts, names, **options)
    assert sorted(row[0] for row in graph.edges) == list(heads)
    assert sorted(graph.entities) == entities.split()
    assert all("name" in graph.entities[id] for id in graph.entities.keys() - {"robot"})


def test_hops_agree_with_networkx(file):
    graph = nx.gnm_random_graph(80, 120, seed=0, directed=True)
    path = file("".join(f"n{head}\tr\tn{tail}\n" for head, tail in graph.edges))
    expected = nx.ego_graph(graph, 0, radius=2, undirected=True)
    assert load(path, seeds=["n0"], hops=2).triples == {
        (f"n{h}", "r", f"n{t}") for h, t in expected.edges
    }


def test_a_term_that_matches_nothing_is_reported(file):
    with pytest.raises(KGPlatformError, match="matches --relations hates"):
        load(file(FACTS), relations=["hates"])
    assert "--seeds x'); --" in load(file(FACTS), seeds=["a", "x'); --"]).notes


def test_a_column_option_is_not_taken_for_a_subset(file):
    with pytest.raises(KGPlatformError, match="--relations"):
        load(file("<x:a> <x:r> <x:b> .\n"), relation="x:r")
