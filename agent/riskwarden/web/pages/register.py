"""A risk's own page, with its history and its entry in the register."""

from datetime import date, datetime
from typing import Any, get_args

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from riskwarden.errors import InputError, RiskwardenError
from riskwarden.sources.assessments.entries import delay_text, read_delay, read_milestones
from riskwarden.web.pages.filters import link
from riskwarden.web.pages.rendering import as_page, render
from riskwarden.web.pages.risk_forms import Found, look_up, read_form, refusal_code, required_name
from riskwarden.web.requests import agent_of
from riskwarden_schemas.events import MAX_TITLE_LENGTH, Risk, RiskState
from riskwarden_schemas.status.risks import RiskStatus

_STATES = get_args(RiskState)
_FIELDS = ("name", "status", "owner", "mitigation", "mitigation_due", "delay_days", "milestones")


@as_page
async def show(request: Request) -> Response:
    found = await look_up(request, request.query_params.get("risk", ""))
    _require_project(found)
    if found.risk and found.history is None:
        raise HTTPException(404, f"{found.project} has no risk named {found.risk!r}")
    texts = _texts(found.history.risk) if found.history else {}
    form = {"risk": found.risk, **texts, **{f"shown_{field}": text for field, text in texts.items()}}
    return _page(request, QueryParams(form), found)


@as_page
async def save(request: Request) -> Response:
    agent, form, found = agent_of(request), await read_form(request), None
    try:
        found = await look_up(request, form.get("risk", ""))
        _require_project(found)
        entry = _read_entry(form, found, agent.clock())
        await run_in_threadpool(agent.submit, [entry])
    except RiskwardenError as error:
        return _page(request, form, found, refusal_code(error), str(error))
    return RedirectResponse(link("risk", project=entry.project, risk=entry.id, saved="yes"), 303)


def _require_project(found: Found) -> None:
    if not found.is_project:
        raise HTTPException(404, f"there is no project named {found.project!r}")


def _page(
    request: Request, form: QueryParams, found: Found | None, code: int = 200, error: str | None = None
) -> Response:
    is_new = "shown_status" not in form
    return render(
        request,
        "risk.html",
        code,
        name=request.query_params.get("project", ""),
        history=found.history if found and not is_new else None,
        is_new=is_new,
        states=_STATES,
        form=form,
        saved="saved" in request.query_params,
        error=error,
    )


def _texts(risk: RiskStatus) -> dict[str, str]:
    texts = {field: str(getattr(risk, field) or "") for field in _FIELDS}
    return texts | {"delay_days": delay_text(risk.delay_days), "milestones": ", ".join(risk.milestones or ())}


def _read_entry(form: QueryParams, found: Found, now: datetime) -> Risk:
    """Only what was changed is sent, so that an old page does not undo a colleague's edit."""
    risk = required_name(found.risk, "the risk")
    if found.history and "shown_status" not in form:
        raise InputError(f"{risk} is already among the project's risks: open it there")
    changed: dict[str, Any] = {}
    for field in _FIELDS:
        text, shown = (" ".join(form.get(key, "").split()) for key in (field, f"shown_{field}"))
        if field in form and text != shown:
            try:
                changed[field] = _read_field(field, text)
            except ValueError as error:
                raise InputError(str(error)) from None
    return Risk(found.project, found.next_time(now), risk, partial=True, **changed)


def _read_field(field: str, text: str) -> object:
    if len(text) > MAX_TITLE_LENGTH:
        raise ValueError(f"the {field} may have at most {MAX_TITLE_LENGTH} characters")
    if field == "status" and text not in _STATES:
        raise ValueError(f"a status is one of {', '.join(_STATES)}")
    if field == "mitigation_due" and text:
        try:
            return date.fromisoformat(text).isoformat()
        except ValueError:
            raise ValueError("write the mitigation's due date like 2026-03-31") from None
    if field == "delay_days":
        return read_delay(text) if text else ()
    return read_milestones(text) if field == "milestones" else text


ROUTES = [Route("/risk", show), Route("/risk", save, methods=["POST"])]
