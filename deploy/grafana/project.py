"""One project's forecasts over time."""

from grafana_foundation_sdk.builders.dashboard import DashboardLink, TextBoxVariable
from grafana_foundation_sdk.models.dashboard import Dashboard, DashboardLinkType, VariableOption

from deploy.grafana import shared
from deploy.grafana.panels import Look, Panel, figure, graph, listing, timeline
from deploy.grafana.shared import AGE, DECIMAL, DURATION, LEVEL, NUMBER, PROBABILITY, PROBLEMS, SHARE, TREND
from deploy.settings import PAGE

_SCOPE = shared.Scope('job="$job", project="$project"')
_by = _SCOPE.by


def build() -> Dashboard:
    board = shared.start(
        "project", "One project's milestones, failures, risks and plans.", _SCOPE, since="14d"
    )
    board.with_variable(shared.label_variable("project", 'riskwarden_project_info{job="$job"}'))
    page = TextBoxVariable("page").label("Agent's address").default_value(PAGE)
    board.with_variable(page.current(VariableOption(True, PAGE, PAGE)))
    link = DashboardLink("Reasons and what-if").type(DashboardLinkType.LINK).target_blank(True)
    board.link(link.url("${page:raw}/project?name=${project:percentencode}").icon("external link"))
    rows = {
        "Now": _figures(),
        "Milestones": _milestones(),
        "Tests": _tests(),
        "Reliability": _reliability(),
        "Risks": _risks(),
    }
    return shared.finish(board, rows)


def _of_milestones(name: str, *matchers: str, labels: str = "milestone") -> str:
    return _SCOPE.named(_by(labels, name, *matchers), "milestone", "milestone_info")


def _figures() -> list[Panel]:
    def age(feed: str) -> str:
        return "time() - " + _by("project", "last_event_timestamp_seconds", f'feed="{feed}"')

    skill = (
        f"1 - {_by('project', 'track_brier_score')} / ({_by('project', 'track_base_rate_brier_score')} > 0)"
    )
    figures = [
        shared.agent_state(),
        figure(
            "State", "The worst of the findings on its page.", _by("project", "project_state"), shared.STATE
        ),
        figure("Red for", "How long a main line has been red.", _SCOPE.red_for(), shared.RED_FOR),
        figure("Age of tracker data", "Time since the latest issue or milestone event.", age("tracker"), AGE),
        figure("Age of test data", "Time since the latest test run.", age("tests"), AGE),
        figure(
            "Failing methods",
            "Forecasts that raised an error. Their figures are missing, and the agent's log says why.",
            _by("project", "forecast_errors"),
            PROBLEMS,
        ),
        figure(
            "Plans firing",
            "Contingency plans that have started and not resolved.",
            f"sum({_by('plan, subject', 'plan_firing')})",
            PROBLEMS,
        ),
        figure(
            "Track record",
            "How much lower the Brier score of past schedule forecasts was than the base rate's.",
            skill,
            SHARE,
        ),
    ]
    return [each.span(3) for each in figures]


def _milestones() -> list[Panel]:
    by_objective = "milestone, objective"
    return [
        listing(
            "Unfinished milestones",
            "The chance of meeting each objective. It is unknown where the milestone sets none.",
            ["name", "milestone"],
            _SCOPE.milestones("milestone"),
            descending=False,
            height=5,
        ),
        graph(
            "Success probability",
            "Will we make it? A line ends when its milestone finishes.",
            {"{{name}}: {{objective}}": _of_milestones("success_probability", labels=by_objective)},
            PROBABILITY,
        ),
        graph(
            "Burn-up",
            "Points done, against those that must be done in time.",
            {
                "{{name}}: done": _of_milestones("milestone_done_points"),
                "{{name}}: target": _of_milestones("milestone_target_points"),
            },
            NUMBER,
        ),
        graph(
            "P85 past due",
            "Days from the due date to the date that is 85% likely to hold. Below 0 is in time.",
            {"{{name}}": _of_milestones("milestone_late_seconds") + " / 86400"},
            shared.LATE,
        ),
        graph(
            "Hours at completion",
            "The work that the milestone is 50% and 85% likely to cost at most, and what it has cost.",
            {
                "{{name}}: {{bound}}": _of_milestones("milestone_effort_seconds", labels="milestone, bound")
                + " / 3600",
                "{{name}}: spent": _of_milestones("milestone_spent_seconds") + " / 3600",
            },
            shared.HOURS,
        ),
        graph(
            "Performance indices",
            "Below 1 is behind schedule (SPI) or over budget (CPI).",
            {
                "{{name}}: SPI": _of_milestones("milestone_spi"),
                "{{name}}: CPI": _of_milestones("milestone_cpi"),
            },
            DECIMAL,
            width=8,
        ),
        graph(
            "Better than usual",
            "The baseline posterior. It compares with past projects, and is not the chance of making it.",
            {"{{name}}: {{objective}}": _of_milestones("baseline_posterior", labels=by_objective)},
            SHARE,
            width=8,
        ),
        graph("Issues", "All the project's issues.", {"{{state}}": _by("state", "issues")}, NUMBER, width=8),
    ]


def _tests() -> list[Panel]:
    return [
        timeline(
            "Main line",
            "Whether the watched branches pass. A gap is unknown.",
            {"Tests": _by("project", "test_health")},
            shared.HEALTH,
            width=8,
        ),
        graph(
            "Broken and flaky tests",
            "The project's page and `riskwarden tests` name them.",
            {"Broken": _by("project", "broken_tests"), "Flaky": _by("project", "flaky_tests")},
            NUMBER,
            width=8,
        ),
        graph(
            "Next run red",
            "The chance that the next run fails.",
            {"Chance": _by("project", "next_run_red_probability")},
            SHARE,
            width=8,
        ),
    ]


def _reliability() -> list[Panel]:
    def further(bound: str) -> tuple[str, Look]:
        return _by("source", "further_failures", f'bound="{bound}"'), NUMBER

    return [
        listing(
            "Failure sources",
            "Times are on each source's own clock. Coverage should be near 90%.",
            ["source"],
            {
                "Failures": (_by("source", "failures"), NUMBER),
                "Trend": (_by("source", "failure_trend"), TREND),
                "MTBF": (_by("source", "mtbf_seconds"), DURATION),
                "Horizon": (_by("source", "horizon_seconds"), DURATION),
                "Further failures": further("p50"),
                "At least (P05)": further("p05"),
                "At most (P95)": further("p95"),
                "Coverage": (_by("source", "failure_coverage_ratio"), SHARE),
            },
            height=5,
        ),
        graph(
            "Time to the next failure",
            "The median and the 90% interval.",
            {"{{source}} {{bound}}": _by("source, bound", "next_failure_seconds", 'bound=~"p05|p50|p95"')},
            Look("s"),
            log=True,
        ),
        graph(
            "Mission reliability",
            "The chance of no failure within the configured mission time.",
            {"{{source}}": _by("source", "mission_reliability")},
            SHARE,
        ),
    ]


def _risks() -> list[Panel]:
    def named(name: str) -> str:
        return _SCOPE.named(_by("risk", name), "risk", "risk_info")

    plan = "plan, subject"
    return [
        listing(
            "Ranking",
            "The experts' fused ranking. Where they conflict, talk before trusting it.",
            ["risk", "name"],
            {
                "Level": (named("risk_level"), LEVEL),
                "Risk value": (named("risk_value"), DECIMAL),
                "Experts": (named("risk_experts"), NUMBER),
                "Conflict": (named("risk_conflict_ratio"), SHARE),
            },
        ),
        timeline(
            "Who is worried",
            "The experts, the index and the models on each objective. Mixed colours are a disagreement.",
            {
                "{{name}}, {{objective}}: {{voice}}": _of_milestones(
                    "voice_worried", labels="milestone, objective, voice"
                )
            },
            Look(words={0: ("calm", "blue"), 1: ("worried", "orange")}),
        ),
        timeline(
            "Plans",
            "Each contingency plan, for each of its subjects.",
            {"{{plan}}: {{subject}}": f"2 * {_by(plan, 'plan_firing')} + {_by(plan, 'plan_pending')}"},
            Look(words={0: ("quiet", "blue"), 1: ("pending", "orange"), 2: ("firing", "red")}),
        ),
    ]
