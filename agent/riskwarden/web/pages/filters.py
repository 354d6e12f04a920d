"""How templates spell times and addresses. Times are in the calendar's zone."""

from datetime import datetime
from hashlib import sha256
from urllib.parse import quote, urlencode

from jinja2 import pass_context
from jinja2.runtime import Context
from starlette.requests import Request

from riskwarden import formatting


@pass_context
def day(context: Context, moment: datetime | None) -> str:
    return formatting.day(moment and moment.astimezone(context["zone"]))


@pass_context
def minute(context: Context, moment: datetime | None) -> str:
    return formatting.minute(moment and moment.astimezone(context["zone"]))


@pass_context
def ago(context: Context, moment: datetime | None) -> str:
    if moment is None:
        return formatting.UNKNOWN
    seconds = (context["now"] - moment).total_seconds()
    return "just now" if seconds < 120 else f"{formatting.duration(seconds)} ago"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".") + "."


def link(path: str, /, **query: object) -> str:
    """Relative, so that the page also works under a proxy's path."""
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given, quote_via=quote)}" if given else path


def here(request: Request, /, **changes: object) -> str:
    """This page's address, with some of its query changed."""
    return link(request.url.path.rpartition("/")[2] or "./", **{**request.query_params, **changes})


def element_id(*names: str) -> str:
    """Lets the script follow an element from one refresh to the next, whatever its names contain."""
    return "k" + sha256(repr(names).encode()).hexdigest()[:12]
