"""What moves a chance of being on time, in words. An effect's sign always fits its sentence."""

from collections.abc import Sequence

import numpy as np

from riskwarden.forecasts.delivery.inputs.sprints import FEATURES
from riskwarden.formatting import counted
from riskwarden_schemas.status.milestones import Reason

MET = Reason("The goal is met, unless work is reopened or added before the end.", None)
_MOST_REASONS = 3
_LEAST_EFFECT = 0.01
_HARDLY_A_DAY = 0.25
# Each row silences the inputs behind one of a sprint's reasons.
SPRINT_MASKS = np.array(
    [
        [not name.startswith(reason) for name in FEATURES]
        for reason in ("pace", "history", "record", "spare_work")
    ]
)


def release_reasons(
    team: str | None, facts: Sequence[float], effects: Sequence[float | None]
) -> list[Reason]:
    """`effects` are against just enough time, no queue, no record and nothing stuck."""
    issues, year_done, weekly, ahead, days, left = facts
    to_go = f"{counted(int(issues), 'issue')} to go" + (f" for {team}" if team else "")
    if not year_done:
        pace = f"{to_go}. The team has not been seen to finish an issue, so its pace is a guess."
    else:
        pace = f"{to_go}. At {_amount(weekly)} a week, that takes {_days(days)}"
        pace += ", with the work before it" * (ahead >= 0.5) + (f"; {_left(left)}." if left > 0 else ".")
    others = []
    if ahead >= 0.5:
        others.append(
            (
                f"Work in other milestones comes first: about {counted(max(round(ahead), 1), 'issue')}.",
                effects[1],
            )
        )
    if effects[2]:
        took = "less time" if effects[2] > 0 else "more time"
        others.append(
            (f"Going by this project's earlier milestones, it needs {took} than others would.", effects[2])
        )
    if effects[3]:
        others.append(("An issue has been under way for unusually long.", effects[3]))
    return [Reason(pace, effects[0] if year_done else None), *_strongest(others)]


def sprint_reasons(facts: Sequence[float], effects: Sequence[float]) -> list[Reason]:
    remaining, left, pace, usual, spare, successes, sprints = facts
    to_go = _amount(remaining)
    needs = f" That needs {_amount(remaining / left)} a day, and the likely pace is {_amount(pace)}."
    first = f"Points to go: {to_go}; {_left(left)}." + needs * (left >= _HARDLY_A_DAY)
    told = [
        (
            f"Recent milestones suggest {_amount(usual)} more points in the time left, with {to_go} to go.",
            usual - remaining,
        ),
        (
            f"The team met {successes:.0f} of its last {sprints:.0f} such goals.",
            2 * successes - sprints,
        ),
        (f"Points that joined after the start, which count if done: {_amount(spare)}.", spare),
    ]
    fitting = [
        (text, effect) for (text, news), effect in zip(told, effects[1:], strict=True) if news * effect > 0
    ]
    fits = (pace * left - remaining) * effects[0] > 0
    return [Reason(first, effects[0] if fits else None), *_strongest(fitting)]


def _strongest(reasons: Sequence[tuple[str, float | None]]) -> list[Reason]:
    kept = [
        Reason(text, effect) for text, effect in reasons if effect is None or abs(effect) >= _LEAST_EFFECT
    ]
    return sorted(kept, key=lambda each: -abs(each.effect or 0))[: _MOST_REASONS - 1]


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 9.95 else f"{round(value, 2):.2g}"


def _days(days: float) -> str:
    return "1 working day" if _amount(days) == "1" else f"{_amount(days)} working days"


def _left(days: float) -> str:
    return f"{_days(days)} left" if days >= _HARDLY_A_DAY else "hardly any working time is left"
