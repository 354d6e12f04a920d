"""Pages as answers: templates, the browser's policy, and errors that a person can read."""

import re
from collections.abc import Awaitable, Callable
from functools import partial, wraps
from zoneinfo import ZoneInfo

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from riskwarden import formatting
from riskwarden.errors import InputError, RiskwardenError, TooLargeError
from riskwarden.forecasts.delivery.backtest.schedules import FEW_MILESTONES, METHODS, TOO_FEW
from riskwarden.forecasts.delivery.rescues import RESCUE_TARGET
from riskwarden.signals.delivery import AIMS, due_day, milestone_title, rescue, work_done
from riskwarden.signals.project import WORST_FIRST
from riskwarden.signals.reliability import FEED_OF_SOURCE, FLAKE_EVIDENCE
from riskwarden.signals.thresholds import Thresholds
from riskwarden.web.pages import filters
from riskwarden.web.pages.charts.calibration import calibration_chart
from riskwarden.web.pages.charts.failures import failure_chart
from riskwarden.web.pages.charts.milestone import (
    burn_up_chart,
    finish_chart,
    largest_moves,
    probability_chart,
)
from riskwarden.web.pages.heat_map import heat_map
from riskwarden.web.pages.portfolio import aims_set
from riskwarden.web.requests import QueryError, agent_of
from riskwarden_schemas.events import PROBABILITY_LEVELS, SEVERITY_LEVELS
from riskwarden_schemas.status.risks import RISK_LEVELS

Endpoint = Callable[[Request], Awaitable[Response]]
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
# A date in running text, or else markup in which no element may stand.
_DATE = re.compile(r"<(?:title|option|textarea|text)\b[^<]*|<[^>]*|(\d{4}-\d\d-\d\d)")
_TEMPLATES = Environment(
    loader=PackageLoader("riskwarden.web.pages"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    each.__name__: each
    for each in (
        *(formatting.percent, formatting.number, formatting.duration, formatting.counted),
        *(filters.day, filters.minute, filters.ago, filters.sentence),
    )
}
_TEMPLATES.globals |= {
    each.__name__: each
    for each in (
        *(filters.link, filters.element_id, aims_set, heat_map, largest_moves),
        *(due_day, milestone_title, rescue, work_done),
        *(burn_up_chart, calibration_chart, failure_chart, finish_chart, probability_chart),
    )
}
_TEMPLATES.globals |= {
    "AIMS": AIMS,
    "FEW_MILESTONES": FEW_MILESTONES,
    "FLAKE_EVIDENCE": FLAKE_EVIDENCE,
    "METHODS": METHODS,
    "RESCUE_TARGET": RESCUE_TARGET,
    "TOO_FEW": TOO_FEW,
    "GRADES": WORST_FIRST,
    "FEED_OF_SOURCE": FEED_OF_SOURCE,
    "LEVELS": {"probability": PROBABILITY_LEVELS, "severity": SEVERITY_LEVELS, "level": RISK_LEVELS},
    "UNKNOWN": formatting.UNKNOWN,
}


def render(request: Request, template: str, code: int = 200, **context: object) -> Response:
    agent = agent_of(request)
    config = agent.config
    text = _TEMPLATES.get_template(template).render(
        now=agent.clock(),
        zone=ZoneInfo(config.calendar.timezone),
        thresholds=Thresholds.of(config),
        scales=config.risks.scales.shown(),
        matrix=config.risks.matrix,
        here=partial(filters.here, request),
        **context,
    )
    # A browser would break a date at its hyphens, in whichever sentence it stands.
    return HTMLResponse(_DATE.sub(lambda it: f"<time>{it[1]}</time>" if it[1] else it[0], text), code)


def refusal_page(request: Request, code: int, message: str) -> Response:
    """Stands alone, since whoever is refused a page is refused its style sheet too."""
    root = "../" * (request.scope["path"].count("/") - 1) or "./"
    text = _TEMPLATES.get_template("refusal.html").render(code=code, message=message, root=root)
    policy = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
    return HTMLResponse(text, code, _HEADERS | {"Content-Security-Policy": policy})


def as_page(endpoint: Endpoint) -> Endpoint:
    """Goes outside `at_owner`, which passes on no headers."""

    @wraps(endpoint)
    async def route(request: Request) -> Response:
        try:
            response = await endpoint(request)
        except HTTPException as error:
            response = _problem(request, error.status_code, error.detail)
        except QueryError as error:
            given = request.query_params.get(error.field)
            fault = f"gives “{given}” as its {error.field}, which this page cannot use"
            message = f"The address {fault if given else f'lacks its {error.field}'}"
            response = _problem(request, 400, message, error.field if given else None)
        except InputError as error:
            response = _problem(request, 413 if isinstance(error, TooLargeError) else 400, str(error))
        except RiskwardenError as error:
            response = _problem(request, 503, str(error))
        response.headers.update(_HEADERS)
        return response

    return route


def _problem(request: Request, code: int, message: str, field: str | None = None) -> Response:
    may_pass = request.method == "GET" and code in (404, 503)
    project = request.query_params.get("project") if code != 404 else None
    return render(
        request,
        "problem.html",
        code,
        problem=code,
        message=message,
        live=may_pass,
        field=field,
        project=project,
    )
