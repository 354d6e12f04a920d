from riskwarden.web.pages.portfolio import PAGE_SIZE, Selection, select, summarise
from tests.signals.projects import SILENT_TRACKER, THRESHOLDS, milestone, project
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
    assert names(statuses, q="web team=storefront") == ["Web/Shop"]
    assert names(statuses, q="web", state="at-risk") == ["web/blog"]
    assert names(statuses, q="shop content") == []


def test_a_label_matches_whole_however_it_is_typed():
    labels = {
        "a": {"team": "web"},
        "b": {"team": "web-platform"},
        "c": {"subteam": "web"},
        "d": {"team": "Web Platform", "site": "http://x"},
        "platform:e": {"team": "web"},
    }
    statuses = {name: project(0.9, labels=pairs) for name, pairs in labels.items()}
    for query in ("team=web", "team: web", " TEAM :web "):
        assert names(statuses, q=query) == ["a", "platform:e"]
    assert (
        names(statuses, q="team: web platform")
        == names(statuses, q="site: http://x team=web platform")
        == ["d"]
    )
    assert names(statuses, q="platform:e") == names(statuses, q="platform team=web") == ["platform:e"]
    assert names(statuses, q="team=we") == []
    assert names(statuses, q="subteam:") == ["c"]


def test_a_rows_figures_are_of_the_milestone_that_its_reason_names():
    def row(chances, **changes):
        milestones = {key: milestone(chance, name=key.title()) for key, chance in chances.items()}
        [found] = summarise({"web": project(milestones=milestones, **changes)}, THRESHOLDS)
        assert found.milestone in found.finding
        return found.success.schedule

    assert row({"first": 0.35, "second": 0.01}) == row({"first": 0.01, "second": 0.35}) == 0.01
    # A firing plan makes the likelier one the graver finding.
    assert row({"s12": 0.45, "other": 0.35}, plans=[PLAN]) == 0.45
    assert row({"s12": 0.9, "other": 0.35}, plans=[PLAN]) == 0.9


def test_pages_hold_every_project_once():
    statuses = {f"p{number:03}": project(0.5) for number in range(2 * PAGE_SIZE + 1)}
    assert [name for page in (1, 2, 3) for name in names(statuses, page=page)] == list(statuses)
    assert names(statuses, page=9) == ["p100"]
    assert names(statuses, page=0) == names(statuses, page=1)
