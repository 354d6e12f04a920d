"""What the two forms about risks share: asking the project's owner what a typed name stands for."""

from datetime import datetime, timedelta

from msgspec import Struct
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from riskwarden.errors import InputError, RiskwardenError
from riskwarden.forecasts.risks.catalogue import Catalogue
from riskwarden.forecasts.scorer import Scorer
from riskwarden.state.project import Project
from riskwarden.state.register import name_key
from riskwarden.web.pages.filters import link
from riskwarden.web.replicas import from_owner, require_complete
from riskwarden.web.requests import agent_of, json_response, read_body, read_query
from riskwarden_schemas.events import MAX_NAME_LENGTH, Assessment, Name
from riskwarden_schemas.status.risks import RiskHistory

_PATH = "/replica/risk"
_MAX_FORM_BYTES = 16 * 2**10


class _Typed(Struct):
    project: Name
    risk: str = ""
    expert: str = ""


class Found(Struct):
    """`risk` and `expert` are as the project already spells them, or else as they were typed."""

    project: str
    risk: str
    expert: str
    # By id: the catalogue's risks and the project's own, in an order that gives no ranking away.
    names: dict[str, str | None]
    is_project: bool = False
    last_event: datetime | None = None
    earlier: Assessment | None = None
    history: RiskHistory | None = None

    def next_time(self, now: datetime) -> datetime:
        """An edit must replace what it was based on, even if that came from a clock that runs ahead."""
        return max(now, self.last_event + timedelta(microseconds=1)) if self.last_event else now


async def read_form(request: Request) -> QueryParams:
    return QueryParams(await read_body(request, _MAX_FORM_BYTES))


async def look_up(request: Request, risk: str, expert: str = "") -> Found:
    project = read_query(request, _Typed).project
    risk, expert = (" ".join(text.split())[: MAX_NAME_LENGTH + 1] for text in (risk, expert))
    found = await from_owner(request, project, link(_PATH, project=project, risk=risk, expert=expert), Found)
    return found or await run_in_threadpool(_find, request, _Typed(project, risk, expert))


def required_name(text: str, what: str) -> str:
    if not text:
        raise InputError(f"{what} is missing")
    if len(text) > MAX_NAME_LENGTH:
        raise InputError(f"{what} may have at most {MAX_NAME_LENGTH} characters")
    return text


def refusal_code(error: RiskwardenError) -> int:
    return 400 if isinstance(error, InputError) else 503


def _find_for_peer(request: Request) -> Response:
    return json_response(_find(request, read_query(request, _Typed)))


def _find(request: Request, typed: _Typed) -> Found:
    agent = agent_of(request)
    settings = agent.config.risks
    listed = {key: definition.name for key, definition in settings.definitions().items()}

    def look(project: Project, scorer: Scorer, now: datetime) -> Found:
        catalogue = Catalogue(settings)
        known = {key: versions.known() for key, versions in sorted(project.register.risks.items())}
        names = {key: name for key, name in listed.items() if name_key(key) not in known}
        names = {risk.id: catalogue.define(risk).name for risk in known.values()} | names
        risk = _id_of(typed.risk, names)
        experts = [each for one in known.values() for each in one.assessments]
        own = [each for each in experts if name_key(each.expert) == name_key(typed.expert)]
        answers = (each for each in own if name_key(each.risk) == name_key(risk))
        return Found(
            project=typed.project,
            risk=risk,
            expert=own[0].expert if own else typed.expert,
            names=names,
            is_project=True,
            last_event=project.last_event.get("assessments"),
            earlier=next((each for each in answers if each.probability or each.severity), None),
            history=scorer.risks.history(project, risk, now),
        )

    agent.await_writes()
    if typed.project in agent.statuses():
        return agent.inspect(typed.project, look)
    require_complete(request)
    return Found(typed.project, _id_of(typed.risk, listed), typed.expert, listed)


def _id_of(typed: str, names: dict[str, str | None]) -> str:
    ids = {name_key(name): key for key, name in reversed(names.items()) if name}
    return (ids | {name_key(key): key for key in names}).get(name_key(typed), typed)


ROUTES = [Route(_PATH, _find_for_peer)]
