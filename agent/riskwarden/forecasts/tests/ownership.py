"""Who owns a test, and whether it is in quarantine."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, time
from fnmatch import translate
from functools import cache

from riskwarden_schemas.config.tests import Quarantine, TestSettings


class TestRules:
    """The settings that apply to one project."""

    __test__ = False

    def __init__(self, settings: TestSettings, project: str) -> None:
        self._owners = [each for each in reversed(settings.owners) if _matcher(each.project)(project)]
        self.quarantine = [each for each in settings.quarantine if _matcher(each.project)(project)]

    def owner(self, test: str) -> str | None:
        return next((each.owner for each in self._owners if _matcher(each.tests)(test)), None)

    def quarantine_of(self, test: str) -> Quarantine | None:
        """The entry that lasts longest, expired or not."""
        entries = (each for each in self.quarantine if _matcher(each.tests)(test))
        return max(entries, key=expiry, default=None) if self.quarantine else None


def expiry(entry: Quarantine) -> datetime:
    return datetime.combine(entry.until, time.max, UTC)


@cache
def _matcher(pattern: str) -> Callable[[str], object]:
    """Only `*` is special, since names of parametrised tests are full of brackets."""
    return re.compile(translate(re.sub(r"[\[?]", r"[\g<0>]", pattern))).match
