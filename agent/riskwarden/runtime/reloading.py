"""Notices changed configuration and model files. Broken ones leave the old ones in place."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from riskwarden.config import LoadedConfig, parse_config, read_content
from riskwarden.credentials import configured_token
from riskwarden.errors import InputError, RiskwardenError
from riskwarden.forecasts.models import Models
from riskwarden.forecasts.scorer import Scorer
from riskwarden.metrics.instruments import Instruments
from riskwarden_schemas.config import Config

logger = logging.getLogger(__name__)
# An unchanged file is read again too, since a `${file:...}` secret may have been rotated.
_REREAD_SECONDS = 30
# Files that have lost something may be half written, and would resolve plans only to fire them again.
SETTLE_SECONDS = 5
_Fingerprint = list[tuple[Path, int, int, int]]


class Reloader:
    """`check` refuses a configuration by raising. `apply` must not fail."""

    def __init__(
        self,
        loaded: LoadedConfig,
        instruments: Instruments,
        check: Callable[[Config], None],
        apply: Callable[[], None],
    ) -> None:
        # A pipe can be read only once.
        self._path = loaded.path if loaded.path and loaded.path.is_file() else None
        self._check, self._apply, self._success = check, apply, instruments.reload_success
        self.config, self._content = loaded.config, loaded.content
        self._tried: bytes | None = loaded.content
        self._model_files = _model_files(self.config)
        self._models = Models.from_config(self.config)
        self._seen: tuple[bytes | None, _Fingerprint] = loaded.content, self._model_files
        self._changed_at = self._tried_at = time.monotonic()
        self._complaints: dict[str, str] = {}
        for what in ("config", "models"):
            self._success.labels(what).set(1)

    def scorer(self) -> Scorer:
        """A new one, because each keeps caches that are for one thread."""
        return Scorer(self.config, self._models)

    def look(self) -> None:
        """Files are taken only when two looks agree."""
        content = None
        with suppress(InputError):
            content = read_content(self._path) if self._path else self._content
        now, model_files = time.monotonic(), _model_files(self.config)
        if (content, model_files) != self._seen:
            self._seen, self._changed_at = (content, model_files), now
        elif self._path and (content != self._tried or now - self._tried_at > _REREAD_SECONDS):
            self._tried, self._tried_at = content, now
            self._attempt("config", self._reload_config, self._path, content)
        elif model_files != self._model_files and (
            self._settled or len(model_files) >= len(self._model_files)
        ):
            self._model_files = model_files
            self._attempt("models", self._reload_models)

    @property
    def _settled(self) -> bool:
        return time.monotonic() - self._changed_at >= SETTLE_SECONDS

    def _reload_config(self, path: Path, content: bytes | None) -> None:
        content = content or read_content(path)  # Raises the cause of there being none.
        read = parse_config(path, content)
        config = replace(read, kafka=self.config.kafka)
        if config != self.config:
            cut_short = self._content.startswith(content) and content != self._content
            if not self._settled and (cut_short or _plan_names(self.config) - _plan_names(config)):
                self._tried = self._content
                return
            _check_access(self.config, config)
            self._check(config)
            if config.models == self.config.models:
                self._swap(config, self._models, "configuration")
            else:
                files = _model_files(config)
                self._swap(config, Models.from_config(config), "configuration and models")
                self._model_files = files
                self._success.labels("models").set(1)
        self._content = content
        if read.kafka != config.kafka:
            raise InputError("the `kafka` section has changed, which takes a restart; the rest is in use")

    def _reload_models(self) -> None:
        self._swap(self.config, Models.from_config(self.config), "models")

    def _swap(self, config: Config, models: Models, what: str) -> None:
        Scorer(config, models)  # Refuses models that do not fit.
        self.config, self._models = config, models
        self._apply()
        logger.info("Reloaded the %s", what)

    def _attempt(self, what: str, reload: Callable[..., None], *arguments: object) -> None:
        try:
            reload(*arguments)
        except Exception as error:
            if self._complaints.get(what) != str(error):
                logger.error("Not reloaded: %s", error, exc_info=not isinstance(error, RiskwardenError))
            self._complaints[what] = str(error)
        else:
            self._complaints.pop(what, None)
        self._success.labels(what).set(what not in self._complaints)


def _check_access(old: Config, new: Config) -> None:
    """A reload never opens access. With a token, a hook that loses its secret needs that token."""
    if configured_token(new.http) is not None:
        return
    lost = ["http.token"] * (configured_token(old.http) is not None) + sorted(_secrets(old) - _secrets(new))
    if lost:
        raise InputError(f"removing `{lost[0]}` would open access, so it takes a restart")


def _secrets(config: Config) -> set[str]:
    sections = msgspec.structs.asdict(config.sources)
    return {f"sources.{name}.secret" for name, each in sections.items() if getattr(each, "secret", None)}


def _plan_names(config: Config) -> set[str]:
    return {plan.name for plan in config.plans or ()}


def _model_files(config: Config) -> _Fingerprint:
    marks = []
    for path in sorted(Path(config.models).glob("*")) if config.models else ():
        with suppress(OSError):
            facts = path.stat()
            marks.append((path, facts.st_ino, facts.st_size, facts.st_mtime_ns))
    return marks
