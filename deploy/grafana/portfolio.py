"""Where to look, among many projects."""

from grafana_foundation_sdk.models.dashboard import Dashboard, VariableOption

from deploy.grafana import shared
from deploy.grafana.panels import Panel, figure, graph, listing
from deploy.grafana.shared import AGE, DECIMAL, DURATION, LEVEL, NUMBER, PROBABILITY, PROBLEMS, SHARE, TREND
from deploy.settings import THRESHOLDS

_SCOPE = shared.Scope('job="$job", team=~"$team"')
_by = _SCOPE.by
_MILESTONE = "project, milestone"
_SCHEDULE = _by(_MILESTONE, "success_probability", 'objective="schedule"')
_FEED_AGE = "time() - " + _by("project, feed", "last_event_timestamp_seconds", 'feed=~"tracker|tests"')


def build() -> Dashboard:
    board = shared.start("portfolio", "Every project, worst first.", _SCOPE, since="14d")
    team = shared.label_variable("team", 'riskwarden_project_info{job="$job"}').multi(True)
    # `.*` also matches projects that have no team.
    team.include_all(True).all_value(".*").current(VariableOption(True, "All", "$__all"))
    rows = {
        "Now": [*_figures(), _projects()],
        "Milestones": _milestones(),
        "Failures, risks, plans and feeds": _signals(),
    }
    return shared.finish(board.with_variable(team), rows)


def _figures() -> list[Panel]:
    figures = [
        shared.agent_state(),
        figure(
            "Projects", "Projects that are being scored.", f"count({_by('project', 'project_info')})", NUMBER
        ),
        figure(
            "Silent feeds",
            f"Tracker and test feeds with no event for {THRESHOLDS['silentDays']} days.",
            f"sum({_FEED_AGE} > bool {shared.SILENT_SECONDS})",
            PROBLEMS,
        ),
        figure(
            "Milestones at risk",
            f"Less than {THRESHOLDS['atRiskProbability']:.0%} likely to be on schedule.",
            f"sum({_SCHEDULE} < bool {THRESHOLDS['atRiskProbability']})",
            PROBLEMS,
        ),
        figure(
            "Milestones late",
            f"P85 is more than {THRESHOLDS['lateDays']} days past the due date.",
            f"sum({_by(_MILESTONE, 'milestone_late_seconds')} / 86400 > bool {THRESHOLDS['lateDays']})",
            PROBLEMS,
        ),
        figure(
            "Tests red", "Projects with a red main line.", f"sum({_by('project', 'test_health')})", PROBLEMS
        ),
        figure(
            "High risks",
            f"Risks that the experts rank at level {THRESHOLDS['riskLevel']} of 4 or above.",
            f"sum({_by('project, risk', 'risk_level')} >= bool {THRESHOLDS['riskLevel']})",
            PROBLEMS,
        ),
        figure(
            "Plans firing",
            "Contingency plans that have started and not resolved.",
            f"sum({_by('project, plan, subject', 'plan_firing')})",
            PROBLEMS,
        ),
    ]
    return [each.span(3) for each in figures]


def _projects() -> Panel:
    return listing(
        "Project states",
        "Each project's state, as on its page, and the health of its tests.",
        ["project"],
        {
            "State": (_by("project", "project_state"), shared.STATE),
            "Tests": (_by("project", "test_health"), shared.HEALTH),
            "Red for": (_SCOPE.red_for(), shared.RED_FOR),
            "Broken": (_by("project", "broken_tests"), PROBLEMS),
            "Flaky": (_by("project", "flaky_tests"), NUMBER),
            "Next run red": (_by("project", "next_run_red_probability"), SHARE),
        },
    )


def _milestones() -> list[Panel]:
    last_change = _by("project", "last_event_timestamp_seconds", 'feed="tracker"')
    milestones = _by(f"{_MILESTONE}, name", "milestone_info")
    age = f"{milestones} * on (project) group_left () (time() - {last_change})"
    latest = _SCOPE.series("success_probability", 'objective="schedule"') + " @ end()"
    worst = f"{_SCHEDULE} and bottomk(10, max by ({_MILESTONE}) ({latest}))"
    return [
        listing(
            "Unfinished milestones",
            "The chance of meeting each objective. Distrust a row whose tracker data is old.",
            ["project", "name", "milestone"],
            _SCOPE.milestones(_MILESTONE) | {"Age of data": (age, AGE)},
            descending=False,
            height=10,
        ),
        graph(
            "On schedule: the ten worst",
            "How the milestones that are now least likely to be on time got there.",
            {"{{project}}: {{name}}": _SCOPE.named(worst, _MILESTONE, "milestone_info")},
            PROBABILITY,
            width=24,
        ),
    ]


def _signals() -> list[Panel]:
    source, risk = "project, source", "project, risk"
    plan = "project, plan, subject"
    return [
        listing(
            "Reliability",
            "Times are on each source's own clock: test time, calendar time for bugs, or execution time.",
            ["project", "source"],
            {
                "Trend": (_by(source, "failure_trend"), TREND),
                "Next failure, median": (_by(source, "next_failure_seconds", 'bound="p50"'), DURATION),
                "Mission reliability": (_by(source, "mission_reliability"), SHARE),
            },
            width=12,
        ),
        listing(
            "Risks",
            "The experts' fused ranking.",
            ["project", "risk", "name"],
            {
                "Level": (_SCOPE.named(_by(risk, "risk_level"), risk, "risk_info"), LEVEL),
                "Risk value": (_SCOPE.named(_by(risk, "risk_value"), risk, "risk_info"), DECIMAL),
            },
            width=12,
        ),
        listing(
            "Plans that have started",
            "Contingency plans that have started, newest first.",
            ["project", "plan", "subject"],
            {
                "Since": (
                    f"{_by(plan, 'plan_since_timestamp_seconds')} * 1000 and {_by(plan, 'plan_firing')} == 1",
                    shared.TIME,
                )
            },
            width=12,
        ).no_value("None is known to fire"),
        listing(
            "Feeds",
            "Time since each feed's latest event. A silent feed leaves its forecasts on old data.",
            ["project", "feed"],
            {"Age of data": (_FEED_AGE, AGE)},
            width=12,
        ),
    ]
