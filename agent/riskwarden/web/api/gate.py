"""The release gate's route. Every verdict is a 200, since to Argo Rollouts any other status is an error."""

from functools import partial

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from riskwarden.errors import InputError
from riskwarden.signals.gate import GateDetail, GateQuery, decide, gather
from riskwarden.web.replicas import at_owner, inspect_project, project_status
from riskwarden.web.requests import agent_of, json_response, read_query


@at_owner("project")
def gate(request: Request) -> Response:
    query, detail = read_query(request, GateQuery), GateDetail()
    if empty := [name for name, value in request.query_params.items() if not value]:
        # A variable that a pipeline forgot to set must not widen the question.
        raise InputError(f"query: `{empty[0]}` is empty")
    if query.needs_detail:
        detail = inspect_project(request, query.project, partial(gather, query=query))
    return json_response(decide(project_status(request, query.project), detail, agent_of(request).config))


ROUTES = [Route("/api/gate", gate)]
