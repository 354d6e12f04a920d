"""The route that names broken and flaky tests."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from riskwarden.web.replicas import at_owner, inspect_project
from riskwarden.web.requests import json_response, read_query
from riskwarden_schemas.status.tests import HealthQuery


@at_owner("project")
def tests(request: Request) -> Response:
    query = read_query(request, HealthQuery)
    return json_response(
        inspect_project(
            request,
            query.project,
            lambda project, scorer, now: scorer.tests.health(
                project, now, query.branch, query.suite, query.limit
            ),
        )
    )


ROUTES = [Route("/api/tests", tests)]
