"""The digest as a page, with room for more than one screen."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from riskwarden.digest.markdown import STATE_WORDS, headline, quiet_groups
from riskwarden.web.api.digest import whole_digest
from riskwarden.web.pages.rendering import as_page, render


@as_page
async def show(request: Request) -> Response:
    digest = await whole_digest(request)
    groups = {f"No news, {state}": names for state, names in quiet_groups(digest).items()}
    groups["Too many to compare with their past"] = digest.not_compared
    return render(
        request,
        "digest.html",
        digest=digest,
        headline=headline(digest),
        groups=groups,
        words=STATE_WORDS,
        query=request.query_params,
    )


ROUTES = [Route("/digest", show)]
