import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.graphs import facts, guesses, villagers

MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a page, which must run cleanly and ask for nothing else."""
    page, faults, requests = browser.new_page(), [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def go(path):
        page.goto(path.as_uri())
        return page

    yield go
    assert (faults, len(requests), page.locator("img").count()) == ([], 1, 0)


def test_a_runs_report(db, graph, visit, tmp_path):
    rows = villagers().replace({"language3": MARKUP, "citizen_of": f"citizen {MARKUP}"})
    graph.ingest(rows.sample(frac=0.9, random_state=0))
    enriched = graph.enrich()
    page = visit(db.report(enriched["run"], tmp_path / "report.html"))

    expect(page.locator("#metrics")).to_contain_text(f"{graph.evaluate()['mrr']:.3f}")
    expect(page.locator("#metrics")).to_contain_text("baseline")
    expect(page.locator(".plots svg")).to_have_count(3)
    expect(page.locator("#relations")).to_contain_text(MARKUP)
    expect(page.locator("#count")).to_have_text(f"{enriched['written']} of {enriched['written']}")
    page.fill("#search", "ONERROR speaks")
    expect(page.locator("#guesses tbody tr").first).to_contain_text(MARKUP)
    page.fill("#search", "nothing like this")
    expect(page.locator("#guesses tbody tr")).to_have_count(0)


def test_the_report_of_ones_own_predictions(db, graph, visit, tmp_path):
    graph.ingest(facts("a r b"))
    run = graph.write_predictions(guesses(("b", "r", "a", 0.75)))["run"]
    page = visit(db.report(run, tmp_path / "report.html"))
    expect(page.locator("#guesses td")).to_have_text(["b", "r", "a", "0.75", "predicted", ""])


def test_a_subgraphs_drawing(graph, visit, tmp_path):
    graph.ingest(facts("a r b", "b r c", "c r c", ("a", MARKUP, MARKUP)))
    graph.write_predictions(guesses(("a", "r", "c", 0.9)))
    graph.subgraph("a", predicted=True, out=tmp_path / "drawing.html")
    page = visit(tmp_path / "drawing.html")

    expect(page.locator(".node")).to_have_count(4)
    expect(page.locator(".edge.fact")).to_have_count(4)
    expect(page.locator(".edge.predicted path")).to_have_css("stroke-dasharray", "6px, 4px")
    page.click(".seed circle")
    expect(page.locator("#details li")).to_have_count(3)
    expect(page.locator("#details")).to_contain_text(MARKUP)
    page.fill("#search", "script")
    expect(page.locator(".node.near")).to_have_count(1)
