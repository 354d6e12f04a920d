"""The page's routes."""

from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from riskwarden.credentials import configured_token
from riskwarden.signals.advice import next_steps
from riskwarden.signals.delivery import open_milestones
from riskwarden.signals.thresholds import Thresholds
from riskwarden.web.api import intake
from riskwarden.web.pages import assessment, digest, register, risk_forms
from riskwarden.web.pages.filters import link
from riskwarden.web.pages.portfolio import PortfolioRow, Selection, leading_milestone, select, summarise
from riskwarden.web.pages.project import Focus, finished_milestones, gather
from riskwarden.web.pages.rendering import as_page, render
from riskwarden.web.replicas import at_owner, from_peers, inspect_project, project_status, require_complete
from riskwarden.web.requests import agent_of, json_response, read_query

_ROWS_PATH = "/replica/portfolio"


@as_page
async def portfolio(request: Request) -> Response:
    agent, selection = agent_of(request), read_query(request, Selection)
    parts = [
        await run_in_threadpool(_own_rows, request),
        *await from_peers(request, _ROWS_PATH, list[PortfolioRow]),
    ]
    # While a partition moves, two replicas may both list its projects.
    rows = list({row.name: row for part in parts for row in part}.values())
    if not rows:
        url = (agent.config.http.public_url or str(request.base_url)).rstrip("/")
        return render(request, "empty.html", url=url, has_token=bool(configured_token(agent.config.http)))
    listing = await run_in_threadpool(select, rows, selection)
    return render(request, "portfolio.html", listing=listing, selection=selection)


def rows_for_peer(request: Request) -> Response:
    return json_response(_own_rows(request))


@as_page
@at_owner("name")
def project(request: Request) -> Response:
    agent, focus = agent_of(request), read_query(request, Focus)
    status = project_status(request, focus.name)
    return render(
        request,
        "project.html",
        focus=focus,
        status=status,
        current=agent.complete,
        steps=list(next_steps(status)),
        leading=leading_milestone(status),
        unfinished=open_milestones(status),
        finished=finished_milestones(status),
        detail=inspect_project(
            request, focus.name, lambda state, scorer, _: gather(state, scorer, status, focus)
        ),
        audit=agent.audit(focus.name)[::-1],
    )


@as_page
async def acknowledge(request: Request) -> Response:
    by = (await risk_forms.read_form(request)).get("by", "").strip()
    # The name moves into the address, because no body is passed on to the project's owner.
    query = request.url.include_query_params(by=by).query if by else request.url.query
    answer = await intake.acknowledge(Request({**request.scope, "query_string": query.encode()}))
    if answer.status_code >= 400:
        return answer
    return RedirectResponse(link("project", name=request.query_params["project"]) + "#plans", 303)


def _own_rows(request: Request) -> list[PortfolioRow]:
    require_complete(request)
    agent = agent_of(request)
    return summarise(agent.statuses(), Thresholds.of(agent.config))


ROUTES = [
    Route("/", portfolio),
    Route(_ROWS_PATH, rows_for_peer),
    Route("/project", project),
    *assessment.ROUTES,
    *digest.ROUTES,
    *register.ROUTES,
    *risk_forms.ROUTES,
    Route("/acknowledge", acknowledge, methods=["POST"]),
    Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
]
