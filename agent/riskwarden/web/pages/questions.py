"""The questions that a project's page asks of the forecasts. A bad one is answered beside its form."""

from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

import msgspec
from msgspec import Struct

from riskwarden.errors import InputError
from riskwarden.forecasts.delivery.forecaster import DeliveryForecaster
from riskwarden.state.project import Project
from riskwarden_schemas.queries import MAX_DAYS_MOVED, Change, HowMany, WhatIf, When, WhenQuery
from riskwarden_schemas.status import ProjectStatus

Question = TypeVar("Question", Change, WhenQuery)
_USUAL_ISSUES, _USUAL_TIME = 10, timedelta(days=28)
_ADVICE = {
    "drop_points": "The points to drop must be a number, of at most a billion",
    "days_later": f"The due date can move by a number of at most {MAX_DAYS_MOVED} days",
    "target": "The target must be a chance between 0 and 1, such as 0.85",
    "issues": "The issues must be a whole number, from 1 to a billion",
}


class Questions(Struct, kw_only=True):
    """As they were typed."""

    drop_issues: str = ""
    drop_points: str = ""
    days_later: str = ""
    target: str = ""
    issues: str = ""
    by: str = ""


@dataclass
class FlowAnswers:
    """Each is an answer, or what is wrong with the question."""

    when: When | str
    how_many: HowMany | str
    issues: str
    by: str


def ask_what_if(
    forecaster: DeliveryForecaster, project: Project, status: ProjectStatus, milestone: str, asked: Questions
) -> WhatIf | str | None:
    numbers = {
        field: text for field in ("drop_points", "days_later", "target") if (text := getattr(asked, field))
    }
    if not numbers and not asked.drop_issues.strip():
        return None
    if status.milestones[milestone].state == "finished":
        return "This milestone has ended, so no change can alter how it turns out"
    try:
        change = Change(project.name, milestone, drop_issues=asked.drop_issues)
        return forecaster.what_if(project, _with_numbers(change, numbers), status.time)
    except InputError as error:
        return str(error)


def ask_flow(
    forecaster: DeliveryForecaster, project: Project, status: ProjectStatus, asked: Questions
) -> FlowAnswers:
    now = status.time
    issues = asked.issues or str(status.issues.todo + status.issues.doing or _USUAL_ISSUES)
    by = asked.by or (now + _USUAL_TIME).date().isoformat()
    when: When | str
    how_many: HowMany | str
    try:
        when = forecaster.when(
            project, _with_numbers(WhenQuery(project.name, 1), {"issues": issues}).issues, now
        )
    except InputError as error:
        when = str(error)
    try:
        how_many = forecaster.how_many(project, by, now)
    except InputError as error:
        how_many = str(error)
    return FlowAnswers(when, how_many, issues, by)


def _with_numbers(question: Question, numbers: dict[str, str]) -> Question:
    """Holds each to the limits that the API sets."""
    for field, text in numbers.items():
        try:
            number = float(text)
            fields = msgspec.structs.asdict(question) | {
                field: int(number) if number.is_integer() else number
            }
            question = msgspec.convert(fields, type(question))
        except (ValueError, msgspec.ValidationError):
            raise InputError(_ADVICE[field]) from None
    return question
