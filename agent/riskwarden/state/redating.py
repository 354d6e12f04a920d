"""Brings back to the present what was dated by a clock that ran ahead, and has since been put right."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from msgspec.structs import asdict, replace

from riskwarden.state.portfolio import Portfolio
from riskwarden.state.records import Record, Redating
from riskwarden_schemas.events import ANY_PROJECT

# A clock that reads less than this has not been set.
_EARLIEST_CLOCK = datetime(2025, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)


def redate(portfolio: Portfolio, now: datetime, latest: datetime) -> list[str]:
    """Moves the records dated after `latest` to just before `now`, in order. Returns whose they are."""
    ahead = [name for name, project in portfolio.projects.items() if project.moment(now) > latest]
    own = {
        name: dates
        for name in (ANY_PROJECT, *ahead)
        if (dates := {record.time for record in portfolio.records_of(name) if record.time > latest})
    }
    times = sorted(set[datetime]().union(*own.values()))
    # A clock that ran ahead left a gap before what it dated. Without one, it is this clock that is behind.
    if not times or now < _EARLIEST_CLOCK or 4 * (times[0] - now) < times[-1] - times[0]:
        return []
    moves = {time: now - place * _TICK for place, time in enumerate(reversed(times))}
    for name in own:
        _move(portfolio, name, moves)
        portfolio.redatings.append(Redating(name, now, times[-1], [(old, moves[old]) for old in own[name]]))
    return list(own)


def review_redatings(portfolio: Portfolio, now: datetime) -> bool:
    """A move is final once the clock has run half of the way to where it was. Returns whether any ended.

    A clock that leaps all the way had been behind, and the records get their dates back.
    """
    ended = [each for each in portfolio.redatings if now > _halfway(each)]
    if ended:
        portfolio.redatings = [each for each in portfolio.redatings if now <= _halfway(each)]
    for each in sorted(ended, key=lambda each: (each.time, each.project != ANY_PROJECT)):
        if now >= each.until and (each.project == ANY_PROJECT or each.project in portfolio.projects):
            _move(portfolio, each.project, {new: old for old, new in each.moves})
    return bool(ended)


def _halfway(redating: Redating) -> datetime:
    return redating.time + (redating.until - redating.time) / 2


def _move(portfolio: Portfolio, name: str, moves: Mapping[datetime, datetime]) -> None:
    def moved(record: Record) -> Record:
        fields = asdict(record).items()
        return replace(record, **{k: moves[v] for k, v in fields if type(v) is datetime and v in moves})

    portfolio.rebuild(
        name, [moved(each) if each.time in moves else each for each in portfolio.records_of(name)]
    )
