"""Who may ask what."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from riskwarden.addresses import is_loopback
from riskwarden.credentials import TOKEN_VARIABLE, basic_password, configured_token, same_secret
from riskwarden_schemas.config.http import HttpSettings

_PROXIED = {"forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip"}


def check_access(method: str, headers: Headers, settings: HttpSettings, *, on_loopback: bool) -> None:
    token = configured_token(settings)
    if token is not None:
        if not same_secret(_offered_token(headers), token):
            # Basic makes a browser ask for the token, as the password of any user name.
            raise HTTPException(
                401, "the token is missing or wrong", {"WWW-Authenticate": 'Basic realm="riskwarden"'}
            )
    elif not on_loopback:
        raise HTTPException(401, f"off loopback the agent needs a token: set {TOKEN_VARIABLE} or http.token")
    elif not is_loopback(_host_name(f"//{headers.get('host', 'localhost')}")) or _PROXIED.intersection(
        headers
    ):
        # A web page can point its own host name at 127.0.0.1, and a proxy can bring in the whole network.
        raise HTTPException(
            403, f"without a token only localhost is served, and no proxy: set {TOKEN_VARIABLE} or http.token"
        )
    if method not in ("GET", "HEAD") and _is_from_another_site(headers):
        raise HTTPException(403, "another site's page may not write to the agent")


def _offered_token(headers: Headers) -> str:
    authorization = headers.get("authorization", "")
    return basic_password(authorization) or authorization.partition(" ")[2].strip()


def _is_from_another_site(headers: Headers) -> bool:
    if "sec-fetch-site" in headers:
        return headers["sec-fetch-site"] not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _host_name(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None
