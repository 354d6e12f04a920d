"""Pages as answers: templates, the browser's policy, and errors that a person can read."""

from collections.abc import Awaitable, Callable
from functools import wraps
from zoneinfo import ZoneInfo

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from riskwarden import formatting
from riskwarden.errors import InputError, RiskwardenError, TooLargeError
from riskwarden.signals.delivery import AIMS, milestone_title
from riskwarden.signals.project import WORST_FIRST
from riskwarden.signals.reliability import FEED_OF_SOURCE
from riskwarden.signals.thresholds import Thresholds
from riskwarden.web.pages import filters
from riskwarden.web.pages.charts.calibration import calibration_chart
from riskwarden.web.pages.charts.failures import failure_chart
from riskwarden.web.pages.charts.milestone import burn_up_chart, largest_moves, probability_chart
from riskwarden.web.pages.heat_map import heat_map
from riskwarden.web.requests import agent_of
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
        *(formatting.percent, formatting.number, formatting.duration),
        *(filters.day, filters.last_day, filters.minute, filters.ago, filters.sentence),
    )
}
_TEMPLATES.globals |= {
    each.__name__: each
    for each in (
        *(
            filters.link,
            filters.element_id,
            milestone_title,
            heat_map,
            largest_moves,
        ),
        *(burn_up_chart, calibration_chart, failure_chart, probability_chart),
    )
}
_TEMPLATES.globals |= {
    "AIMS": AIMS,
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
        **context,
    )
    return HTMLResponse(text, code)


def as_page(endpoint: Endpoint) -> Endpoint:
    """Goes outside `at_owner`, which passes on no headers."""

    @wraps(endpoint)
    async def route(request: Request) -> Response:
        try:
            response = await endpoint(request)
        except HTTPException as error:
            response = _problem(request, error.status_code, error.detail)
        except InputError as error:
            response = _problem(request, 413 if isinstance(error, TooLargeError) else 400, str(error))
        except RiskwardenError as error:
            response = _problem(request, 503, str(error))
        response.headers.update(_HEADERS)
        return response

    return route


def _problem(request: Request, code: int, message: str) -> Response:
    may_pass = request.method == "GET" and code in (404, 503)
    return render(request, "problem.html", code, problem=code, message=message, live=may_pass)
