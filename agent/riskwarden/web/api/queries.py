"""The routes that read."""

from collections.abc import Iterable

from msgspec import Struct
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from riskwarden.web.replicas import at_owner, inspect_project, project_status, whole_audit, whole_status
from riskwarden.web.requests import agent_of, json_response, read_query
from riskwarden_schemas.queries import Change, HowManyQuery, WhenQuery
from riskwarden_schemas.status import Status
from riskwarden_schemas.status.plans import Transition


class RiskQuery(Struct, forbid_unknown_fields=True):
    project: str
    risk: str


async def status(request: Request) -> Response:
    if request.query_params.get("project"):
        return await _one_status(request)
    return await run_in_threadpool(json_response, await whole_status(request))


@at_owner("project")
def _one_status(request: Request) -> Response:
    project = request.query_params["project"]
    return json_response(
        Status(rejected=agent_of(request).rejected, projects={project: project_status(request, project)})
    )


async def audit(request: Request) -> Response:
    if request.query_params.get("project"):
        return await _one_audit(request)
    return _of_plan(request, await whole_audit(request))


@at_owner("project")
def _one_audit(request: Request) -> Response:
    return _of_plan(request, agent_of(request).audit(request.query_params["project"]))


def _of_plan(request: Request, transitions: Iterable[Transition]) -> Response:
    plan = request.query_params.get("plan")
    return json_response([each for each in transitions if not plan or each.plan == plan])


@at_owner("project")
def what_if(request: Request) -> Response:
    change = read_query(request, Change)
    return json_response(
        inspect_project(
            request,
            change.project,
            lambda project, scorer, now: scorer.delivery.what_if(project, change, now),
        )
    )


@at_owner("project")
def when(request: Request) -> Response:
    query = read_query(request, WhenQuery)
    return json_response(
        inspect_project(
            request, query.project, lambda it, scorer, now: scorer.delivery.when(it, query.issues, now)
        )
    )


@at_owner("project")
def how_many(request: Request) -> Response:
    query = read_query(request, HowManyQuery)
    return json_response(
        inspect_project(
            request, query.project, lambda it, scorer, now: scorer.delivery.how_many(it, query.by, now)
        )
    )


@at_owner("project")
def explain(request: Request) -> Response:
    query = read_query(request, RiskQuery)
    explanation = inspect_project(
        request, query.project, lambda project, scorer, now: scorer.risks.explain(project, query.risk, now)
    )
    if explanation is None:
        raise HTTPException(404, f"nobody has assessed a risk named {query.risk!r}")
    return json_response(explanation)


ROUTES = [
    Route("/api/status", status),
    Route("/api/audit", audit),
    Route("/api/what-if", what_if),
    Route("/api/when", when),
    Route("/api/how-many", how_many),
    Route("/api/explain", explain),
]
