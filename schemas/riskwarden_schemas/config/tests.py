"""Who owns which tests, and which are in quarantine."""

from datetime import date
from typing import Annotated

from msgspec import Meta

from riskwarden_schemas.config.base import Section

Pattern = Annotated[str, Meta(min_length=1, max_length=1024, description="A name, in which * is any text.")]


class Owner(Section, frozen=True):
    tests: Pattern
    owner: Annotated[str, Meta(min_length=1, max_length=256)]
    project: Pattern = "*"


class Quarantine(Section, frozen=True):
    """Such a test is still shown, but does not make its suite red."""

    tests: Pattern
    until: Annotated[date, Meta(description="The last day, in UTC.")]
    project: Pattern = "*"


class TestSettings(Section, frozen=True):
    __test__ = False

    owners: Annotated[tuple[Owner, ...], Meta(description="The last match wins.")] = ()
    quarantine: tuple[Quarantine, ...] = ()
