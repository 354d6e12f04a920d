"""What makes a tracker's figures doubtful is said, with the setting that mends it."""

import random
from datetime import timedelta

from msgspec.structs import replace

from riskwarden.cli.data.findings import DataReview
from riskwarden.forecasts.scorer import Scorer
from riskwarden.state.portfolio import Portfolio
from riskwarden_schemas.config import Config
from riskwarden_schemas.events import Issue
from tests.sources.samples import NOW, jira_issue, moment, translate

DOUBTFUL = [
    jira_issue(1, "Done", updated=4, resolution="Handed over", kind="Incident"),
    jira_issue(
        2,
        "Done",
        updated=4,
        resolution="Handed over",
        customfield_8=[{"id": 7, "name": "S7", "state": "future"}],
    ),
    jira_issue(3, log=[]) | {"fields": jira_issue(3)["fields"] | {"status": {"name": "Parked"}}},
]


def findings(*batches):
    """After each batch the project is scored, as in a running agent."""
    portfolio, scorer = Portfolio(), Scorer.from_config(Config())
    for batch in batches:
        portfolio.apply(map(replace, batch))
        statuses = scorer.score(list(portfolio.projects.values()), NOW, ["data"])
    return {each.code: each.text for status in statuses.values() for each in status.data_findings}


def closings(times):
    return [
        Issue("p", time, str(number), state)
        for number, closed in enumerate(times)
        for time, state in ((moment(1), "todo"), (closed, "done"))
    ]


def test_each_doubt_has_its_count_and_its_setting():
    found = findings(translate(DOUBTFUL))
    assert (
        '"Handed over" as done (2 issues). State it in `sources.jira.resolutions`'
        in found["guessed-resolution"]
    )
    assert '"Parked" as in progress (1 issue)' in found["guessed-status"]
    assert '"Incident" as a task (1 issue)' in found["guessed-type"]
    assert found["no-history"].startswith("2 of 3 issues") and found["no-estimates"].startswith(
        "3 of 3 issues"
    )
    assert "S7" in found["undated-sprints"]


def test_reading_again_with_the_settings_mends_the_guesses():
    jira = {
        "resolutions": {"Handed over": "done"},
        "statuses": {"Parked": "todo"},
        "types": {"Incident": "bug"},
    }
    found = findings(translate(DOUBTFUL), translate(DOUBTFUL, sources={"jira": jira}))
    assert set(found) == {"no-history", "no-estimates", "undated-sprints"}


def test_findings_are_free_of_order_repeats_and_batches():
    events = translate(DOUBTFUL, project="p") + closings([moment(9)] * 12)
    expected = findings(events)
    for seed in range(10):
        told = random.Random(seed).sample(events * 2, 2 * len(events))
        assert findings(*(told[at : at + 5] for at in range(0, len(told), 5))) == expected


def test_a_command_prints_what_the_agent_will_find(capsys):
    events, review = translate(DOUBTFUL), DataReview()
    for event in events:
        review.add([event])
    review.print()
    assert capsys.readouterr().err.splitlines() == [f"WEB: {text}" for text in findings(events).values()]


def test_a_bulk_closing_stands_out_from_the_teams_usual_days():
    busy = [moment(when) for when in range(2, 20) for _ in range(12)]
    assert findings(closings(busy)) == {}
    clean_up = [moment(21) + timedelta(seconds=each) for each in range(80)]
    assert findings(closings([*busy[::2], *clean_up[:11]])) == {}
    assert "80 on 2026-03-21" in findings(closings(busy + clean_up))["bulk-closing"]


def test_many_guesses_make_one_short_finding():
    issues = [jira_issue(number, kind=f"Kind {number}", customfield_10016=1) for number in range(300)]
    [text] = findings(translate(issues)).values()
    assert "and 295 more" in text and len(text) < 400
