from riskwarden.web.pages.portfolio import PAGE_SIZE, Selection, select, summarise
from tests.signals.projects import SILENT_TRACKER, THRESHOLDS, project
from tests.support.statuses import PLAN, RISK


def names(statuses, **selection):
    return [row.name for row in select(summarise(statuses, THRESHOLDS), Selection(**selection)).rows]


def test_worst_comes_first():
    ranked = {
        "over budget": project(0.9, 0.05),
        "late": project(0.2),
        "grave risk": project(milestones={}, risks=[RISK]),
        "plan firing": project(0.9, plans=[PLAN]),
        "stale": project(0.01, last_event=SILENT_TRACKER),
        "doubtful": project(0.5),
        "unknown": project(),
        "good": project(0.7),
        "best": project(0.95),
    }
    assert names(dict(sorted(ranked.items()))) == list(ranked)


def test_every_word_of_the_filter_must_match_a_name_or_label():
    statuses = {"Web/Shop": project(0.9), "web/blog": project(0.1, labels={"team": "content"})}
    assert names(statuses, q="WEB") == ["web/blog", "Web/Shop"]
    assert names(statuses, q="web team=store") == ["Web/Shop"]
    assert names(statuses, q="web", state="at-risk") == ["web/blog"]
    assert names(statuses, q="shop content") == []


def test_pages_hold_every_project_once():
    statuses = {f"p{number:03}": project(0.5) for number in range(2 * PAGE_SIZE + 1)}
    assert [name for page in (1, 2, 3) for name in names(statuses, page=page)] == list(statuses)
    assert names(statuses, page=9) == ["p100"]
