"""A condition on a signal, as plans and the gate write it, checked and ready to evaluate."""

import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from difflib import get_close_matches
from fnmatch import translate
from typing import Any, NamedTuple

from riskwarden.forecasts.delivery.calendar import WorkingTime
from riskwarden.signals.catalogue import SIGNALS
from riskwarden.signals.scales import Dates, Flag, Scale, Words
from riskwarden_schemas.config.plans import Comparison, Condition
from riskwarden_schemas.config.success import Calendar
from riskwarden_schemas.status import ProjectStatus

_OPERATORS: dict[str, Callable[[float, float], bool]] = {
    "below": operator.lt,
    "above": operator.gt,
    "at_least": operator.ge,
    "at_most": operator.le,
}


@dataclass(frozen=True, slots=True)
class Limit:
    comparison: str
    threshold: float

    @property
    def upwards(self) -> bool:
        return self.comparison in ("above", "at_least")

    def holds(self, value: float) -> bool:
        return _OPERATORS[self.comparison](value, self.threshold)


class Reading(NamedTuple):
    """`holds` is None while the value is unknown."""

    subject: str
    about: Any
    value: float | None
    holds: bool | None


class Criterion:
    """Raises ValueError for a condition that cannot work. `place` is its key in the configuration."""

    def __init__(self, when: Condition, calendar: Calendar, place: str = "when") -> None:
        if when.signal not in SIGNALS:
            near = get_close_matches(when.signal, SIGNALS, 1)
            hint = f"did you mean {near[0]}?" if near else f"choose from {', '.join(SIGNALS)}"
            raise ValueError(f"`{place}.signal` {when.signal!r} is not a signal: {hint}")
        self.signal = signal = SIGNALS[when.signal]
        self._check_options(when, place)
        self.scale = signal.scale
        if isinstance(self.scale, Dates):
            self.scale = replace(self.scale, zone=WorkingTime(calendar).zone)
        limit = read_limit(place, when, self.scale)
        if limit is None and not isinstance(self.scale, Flag):
            raise ValueError(f"`{place}` needs one of {', '.join(_OPERATORS)}")
        self.limit = limit or Limit("at_least", 1)
        self._by = getattr(when, signal.by or "", None) or signal.default
        if isinstance(signal.read, Mapping):
            self._readers = [signal.read[self._by]] if self._by else list(signal.read.values())
        else:
            self._readers = [signal.read]
        self._min_progress = when.min_progress
        subject = when.milestone or when.risk or when.source
        self._subjects = None if subject is None else matcher([subject])

    def readings(self, status: ProjectStatus, now: datetime) -> Iterator[Reading]:
        for subject, about in self.signal.subject.find(status, now):
            if self.selects(subject, about):
                value = self.read(about)
                yield Reading(subject, about, value, None if value is None else self.limit.holds(value))

    def selects(self, subject: str, about: object) -> bool:
        match = self._subjects
        return match is None or bool(match(subject) or match(getattr(about, "name", None) or subject))

    def read(self, about: Any) -> float | None:
        if self._min_progress and (about.progress or 0) < self._min_progress:
            return None
        highest = None
        for read in self._readers:
            if (known := read(about)) is not None:
                value = self.scale.number(known)
                highest = value if highest is None else max(highest, value)
        return highest

    def sentence(self, subject: str, about: Any, value: float, *, with_limit: bool = True) -> str:
        """Such as "Sprint 12 is 21% likely to end on schedule (the limit is 30%)"."""
        scale, says, threshold = self.scale, self.signal.says, self.limit.threshold
        template = says if isinstance(says, str) else says(about)
        # Rounding must not make a value look equal to the threshold that it crossed.
        digits = next((n for n in range(3, 17) if scale.show(value, n) != scale.show(threshold, n)), 3)
        title = subject_title(subject, getattr(about, "name", None))
        by = f"{int(self._by[1:])}%" if self._by and self.signal.by == "bound" else self._by
        text = template.format(subject=title, value=scale.show(value, digits), by=by)
        if with_limit and "{value}" in template and value != threshold and not isinstance(scale, Words):
            return f"{text} (the limit is {scale.show(threshold, digits)})"
        return text

    def reasons(self, about: Any) -> list[str]:
        reasons = self.signal.reasons or self.signal.subject.reasons
        return (reasons[self._by or ""] if isinstance(reasons, Mapping) else reasons)(about)

    def _check_options(self, when: Condition, place: str) -> None:
        signal = self.signal
        for option in ("milestone", "min_progress", "objective", "risk", "source", "bound"):
            if (given := getattr(when, option)) is None:
                continue
            if option not in (*signal.subject.selectors, signal.by):
                raise ValueError(f"`{place}.{option}` does not apply to the signal {when.signal}")
            choices = {"source": signal.subject.sources, signal.by: signal.read}.get(option)
            if isinstance(choices, tuple | Mapping) and given not in choices:
                raise ValueError(f"`{place}.{option}` of {when.signal} is one of {', '.join(choices)}")


def read_limit(place: str, written: Comparison, scale: Scale) -> Limit | None:
    given = [name for name in _OPERATORS if getattr(written, name) is not None]
    if not given:
        return None
    if isinstance(scale, Flag):
        raise ValueError(f"`{place}` takes no threshold, because this signal is true or false")
    if len(given) > 1:
        raise ValueError(f"`{place}` has both `{given[0]}` and `{given[1]}`: keep one")
    try:
        limit = Limit(given[0], scale.parse(getattr(written, given[0])))
    except ValueError as error:
        raise ValueError(f"`{place}.{given[0]}` must be {error}") from None
    if not limit.holds(scale.high if limit.upwards else scale.low):
        raise ValueError(f"`{place}` can never be true: no value is {given[0]} {scale.show(limit.threshold)}")
    return limit


def subject_title(subject: str, name: str | None) -> str:
    return subject if name in (None, subject) else f"{name} ({subject})"


def matcher(patterns: Iterable[str]) -> Callable[[str], re.Match[str] | None]:
    # Only * is special: brackets and question marks are common in sprints' names.
    escaped = (re.sub(r"[\[?]", r"[\g<0>]", pattern) for pattern in patterns)
    return re.compile("|".join(map(translate, escaped))).match
