"""The routes about risks."""

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from riskwarden.web.replicas import at_owner, inspect_project, project_status
from riskwarden.web.requests import json_response, read_query


class RegisterQuery(Struct, forbid_unknown_fields=True):
    project: str


@at_owner("project")
def register(request: Request) -> Response:
    name = read_query(request, RegisterQuery).project
    ranked = project_status(request, name).risks
    return json_response(
        inspect_project(
            request,
            name,
            lambda project, scorer, now: scorer.risks.histories(
                project, [*ranked, *scorer.risks.closed(project, now)], now
            ),
        )
    )


ROUTES = [Route("/api/risks", register)]
