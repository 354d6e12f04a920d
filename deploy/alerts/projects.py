"""The alerts about projects, which make tickets.

They drop `instance` and `pod`, and bridge short gaps, so that a project which moves to another replica keeps
its one alert. Each gives way to a user's own plan on the same signal, so that one crossing makes one ticket.
"""

from typing import Any

from riskwarden.signals.catalogue import SIGNALS

_JOB = 'job="${job}"'
_NOT_DEFAULT = 'plan!~"${ignoredPlans}"'
_FIRING = 'alertstate="firing"'
_SCHEDULE, _OBJECTIVES = 'objective="schedule"', 'objective!="overall"'
_SCOPE_GOAL = 'goal="scope"'
_WHOLE = '{{ $value | printf "%.0f" }}'
_PERCENT = '{{ $value | printf "%.2f" | humanizePercentage }}'
_BROKEN = (
    '{{ with printf "riskwarden_broken_tests{job=%q,project=%q} > 0" $labels.job $labels.project | query }}'
    ", with {{ . | first | value }} broken{{ end }}"
)


def alerts() -> list[dict[str, Any]]:
    evident = f"and on (project, milestone) {_last('milestone_progress_ratio')} >= ${{minProgress}}"
    milestone, risk = _name_of("milestone"), _name_of("risk")
    chance, late = "schedule_probability", _value("days_late")
    at_risk = _alerts("MilestoneAtRisk", _SCHEDULE)
    chances = _plans("(schedule|budget|quality)_probability", "milestone")
    under_way = _last("milestone_info", 'state=~"active|overdue"')
    tests, tracker = (_last("last_event_timestamp_seconds", f'feed="{it}"') for it in ("tests", "tracker"))
    red_seconds = f"time() - {_merged(_last('tests_red_since_timestamp_seconds'))}"
    pushed = _last("plan_delivery_state", 'action="alertmanager"')
    return [
        _alert(
            "MilestoneAtRisk",
            "A milestone is unlikely to meet an objective.",
            f"{milestone} of {{{{ $labels.project }}}} is {_PERCENT} likely to meet its "
            "{{ $labels.objective }} objective.",
            f"({_value(chance, _OBJECTIVES)} < ${{atRiskProbability}}",
            evident,
            f"or {_value(chance)} < ${{recoveredProbability}}",
            f"and on (project, milestone, objective) {_alerts('MilestoneAtRisk', _FIRING)})",
            "unless on (project, milestone, objective) label_replace(",
            f'{chances},\n"objective", "$1", "signal", "(.*)_probability")',
        ),
        _alert(
            "MilestoneLate",
            "A milestone may finish well past its due date.",
            f"{milestone} of {{{{ $labels.project }}}} may finish {_WHOLE} days late, going by P85.",
            f"({late} / 86400 > ${{lateDays}}",
            evident,
            "# A sprint ends on its date whatever is left.",
            f"and on (project, milestone) {_last('milestone_info', _SCOPE_GOAL)}",
            f"or {late} / 86400 > ${{lateDays}} / 2",
            f"and on (project, milestone) {_alerts('MilestoneLate', _FIRING)})",
            "# A milestone that is at risk, or lately was, has its ticket.",
            f"unless on (project, milestone) {at_risk}",
            "unless on (project, milestone)",
            f"  max_over_time({_alerts('MilestoneAtRisk', _SCHEDULE, _FIRING)}[7d])",
            f"unless on (project, milestone) {_plans('days_late|schedule_probability|overdue', 'milestone')}",
        ),
        _alert(
            "TestsRed",
            "A main line stays red.",
            f"The tests of {{{{ $labels.project }}}} have been red for {_WHOLE} hours{_BROKEN}.",
            f"({red_seconds}) / 3600 > ${{redHours}}",
            f"unless on (project) {_plans('red_for|test_health|broken_tests')}",
            hold=None,
        ),
        _alert(
            "ReliabilityWorsening",
            "Failures are coming faster.",
            "The time between failures of {{ $labels.project }} ({{ $labels.source }}) is shrinking.",
            f"{_value('trend')} == 1",
            "# Tests that stay red, or lately did, have their ticket. An alert that has begun goes on.",
            f"unless on (project, source) (label_replace(\n  {red_seconds} > 1800",
            f"  or max_over_time({_alerts('TestsRed', _FIRING)}[1d]),",
            '  "source", "tests", "", "")',
            f"  unless on (project, source) {_alerts('ReliabilityWorsening', _FIRING)})",
            f"unless on (project, source) {_plans('trend', 'source')}",
        ),
        _alert(
            "RiskLevelHigh",
            "The experts rank a risk high.",
            f"The experts put {risk} of {{{{ $labels.project }}}} at level {{{{ $value }}}} of 4.",
            f"{_value('risk_level')} >= ${{riskLevel}}",
            f"unless on (project, risk) {_plans('risk_level', 'risk')}",
        ),
        _alert(
            "Disagreement",
            "The experts, the index and the models disagree.",
            f"Some are worried about the {{{{ $labels.objective }}}} of {milestone} in "
            "{{ $labels.project }}, and others are calm.",
            f"{_value('disagreement')} == 1",
            f"unless on (project, milestone) {_plans('disagreement', 'milestone')}",
            hold="${disagreementFor}",
        ),
        _alert(
            "PlanFiring",
            "A contingency plan has started.",
            "Plan {{ $labels.plan }} fires for {{ $labels.subject }} of {{ $labels.project }}.",
            f"{_merged(_last('plan_firing', _NOT_DEFAULT))} == 1",
            f"unless on (project, plan, subject) {pushed} >= 0",
            hold=None,
        ),
        _alert(
            "SourceSilent",
            "A project's forecasts rest on old data.",
            f"The last {{{{ $labels.feed }}}} event of {{{{ $labels.project }}}} is {_WHOLE} days old.",
            "# A tracker may rest between milestones, and assessments and failures are rare by nature.",
            f"(time() - max without (instance, pod) (\n  {tests}\n  or {tracker}",
            f"  and on (project) {under_way}\n)) / 86400 > ${{silentDays}}",
            f"unless on (project, feed) {_plans('silence', 'feed')}",
        ),
        _alert(
            "ForecastFailing",
            "A project cannot be scored.",
            "A method fails on {{ $labels.project }}, so its figures are missing.",
            f"{_merged(_last('forecast_errors'))} > 0",
        ),
    ]


def _alert(
    name: str, summary: str, description: str, *expression: str, hold: str | None = "${projectFor}"
) -> dict[str, Any]:
    link = "${pageUrl}/project?name={{ $labels.project | urlquery }}"
    return {
        "alert": f"Riskwarden{name}",
        "expr": "\n".join(expression) + "\n",
        **({"for": hold} if hold else {}),
        "labels": {"severity": "warning"},
        "annotations": {"summary": summary, "description": description, "link": link},
    }


def _last(series: str | None, *matchers: str) -> str:
    return f"last_over_time(riskwarden_{series}{{{', '.join((_JOB, *matchers))}}}[${{bridge}}])"


def _merged(query: str) -> str:
    return f"max without (instance, pod) ({query})"


def _value(signal: str, *matchers: str) -> str:
    return _merged(_last(SIGNALS[signal].series, *matchers))


def _alerts(name: str, *matchers: str) -> str:
    named = f'alertname="Riskwarden{name}"'
    return f"ALERTS{{{', '.join((_JOB, named, *matchers))}}}"


def _plans(signals: str, subject_label: str = "subject") -> str:
    """The plans on these signals that are pending or firing and make a ticket, by a push or by PlanFiring."""
    on = f'signal=~"{signals}"'
    plans = f"{_last('plan_pushed', on)} == 1\n  or {_last('plan_pushed', on, _NOT_DEFAULT)}"
    return f'label_replace(\n  {plans},\n  "{subject_label}", "$1", "subject", "(.*)")'


def _name_of(kind: str) -> str:
    info = f'"riskwarden_{kind}_info{{job=%q,project=%q,{kind}=%q}}"'
    return (
        f"{{{{ with printf {info} $labels.job $labels.project $labels.{kind} | query }}}}"
        f'{{{{ . | first | label "name" }}}}{{{{ else }}}}{{{{ $labels.{kind} }}}}{{{{ end }}}}'
    )
