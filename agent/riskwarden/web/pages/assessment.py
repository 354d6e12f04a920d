"""The form in which an expert assesses a risk."""

import re
from collections.abc import Mapping
from datetime import datetime

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from riskwarden.errors import InputError, RiskwardenError
from riskwarden.web.pages.filters import link
from riskwarden.web.pages.rendering import as_page, render
from riskwarden.web.pages.risk_forms import Found, look_up, read_form, refusal_code, required_name
from riskwarden.web.requests import agent_of
from riskwarden_schemas.events import PROBABILITY_LEVELS, SEVERITY_LEVELS, Assessment

_SCALES = {"probability": PROBABILITY_LEVELS, "severity": SEVERITY_LEVELS}
_NO_VIEW = "none"


@as_page
async def show(request: Request) -> Response:
    query = request.query_params
    found = await look_up(request, query.get("risk") or query.get("new_risk", ""), query.get("expert", ""))
    return _form(request, QueryParams([*query.multi_items(), *_ticks(found.earlier)]), found)


@as_page
async def save(request: Request) -> Response:
    agent, form, found = agent_of(request), await read_form(request), None
    try:
        found = await look_up(request, form.get("risk") or form.get("new_risk", ""), form.get("expert", ""))
        if "show" in form:
            return _form(request, form, found)
        assessment = _read_assessment(form, found, agent.clock())
        await run_in_threadpool(agent.submit, [assessment])
    except RiskwardenError as error:
        return _form(request, form, found, refusal_code(error), str(error))
    outcome = {"withdrawn" if "withdraw" in form else "saved": assessment.risk}
    return RedirectResponse(link("assess", project=found.project, expert=assessment.expert, **outcome), 303)


def _form(
    request: Request, form: QueryParams, found: Found | None, code: int = 200, error: str | None = None
) -> Response:
    choices = dict(found.names) if found else {}
    chosen = form.get("risk") and (found.risk if found else form["risk"])
    if chosen:
        choices.setdefault(chosen, None)
    return render(
        request,
        "assess.html",
        code,
        name=request.query_params.get("project", ""),
        found=found,
        choices=choices,
        chosen=chosen,
        form=form,
        error=error,
    )


def _ticks(earlier: Assessment | None) -> list[tuple[str, str]]:
    """The form's fields for an earlier answer. One that they cannot hold exactly is only shown."""
    fields = []
    for scale in _SCALES if earlier else ():
        masses: Mapping[str, float] = getattr(earlier, scale)
        if len(masses) == 1:
            ((levels, mass),) = masses.items()
            if mass and round(mass, 2) == mass:
                fields += [(scale, level) for level in levels.split("|")]
                fields.append((f"{scale}_sure", f"{100 * mass:.0f}"))
    return fields


def _read_assessment(form: QueryParams, found: Found, now: datetime) -> Assessment:
    expert = required_name(found.expert, "your name")
    if form.get("risk") and form.get("new_risk", "").strip():
        raise InputError("either choose a risk from the list or name a new one, not both")
    risk, earlier, time = required_name(found.risk, "the risk"), found.earlier, found.next_time(now)
    if "withdraw" in form:
        if earlier is None:
            why = (
                f"{expert} has not assessed {risk}"
                if found.is_project
                else f"no project is named {found.project}"
            )
            raise InputError(f"there is no such assessment: {why}")
        return Assessment(found.project, time, risk, expert, {}, {})
    probability, severity = (_masses(form, scale, earlier) for scale in _SCALES)
    if not (probability or severity):
        raise InputError("tick a probability, a severity or both")
    return Assessment(found.project, time, risk, expert, probability, severity)


def _masses(form: QueryParams, scale: str, earlier: Assessment | None) -> dict[str, float]:
    ticked, levels = set(form.getlist(scale)), _SCALES[scale]
    if not ticked:
        return getattr(earlier, scale) if earlier else {}
    if _NO_VIEW in ticked:
        return {}
    if not ticked <= set(levels):
        raise InputError(f"a {scale} level is one of {', '.join(levels)}")
    sureness = form.get(f"{scale}_sure", "")
    if not re.fullmatch("100|[1-9][0-9]?", sureness):
        raise InputError(f"say how sure you are of the {scale} with a whole number from 1 to 100")
    return {"|".join(sorted(ticked)): int(sureness) / 100}


ROUTES = [Route("/assess", show), Route("/assess", save, methods=["POST"])]
