"""How the schedule forecasts for each project's latest milestones turned out."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from weakref import WeakKeyDictionary

from riskwarden.forecasts.delivery.forecaster import BATCH_PROJECTS, DeliveryForecaster
from riskwarden.forecasts.delivery.hindsight import Checkpoint, past_checkpoints, past_forecasts, recent
from riskwarden.forecasts.delivery.learning import CHECKPOINTS
from riskwarden.forecasts.delivery.snapshots import Moment
from riskwarden.state.project import Project
from riskwarden_schemas.status import ProjectStatus
from riskwarden_schemas.status.milestones import TrackRecord


class TrackRecorder:
    """After a start it makes up to 80 forecasts again for each project, and then four for each that ends."""

    def __init__(self, delivery: DeliveryForecaster) -> None:
        self._delivery = delivery
        self._records: WeakKeyDictionary[Project, tuple[object, TrackRecord | None]] = WeakKeyDictionary()

    def annotate(self, projects: Sequence[Project], statuses: Sequence[ProjectStatus], now: datetime) -> None:
        pairs = [pair for pair in zip(projects, statuses, strict=True) if pair[0].backlog.milestones]
        moments = ((project, self._delivery.moment(project, now)) for project, _ in pairs)
        lapsed = [
            (project, it) for project, it in moments if self._records.get(project, (None,))[0] != it.period
        ]
        for first in range(0, len(lapsed), BATCH_PROJECTS):
            self._update(lapsed[first : first + BATCH_PROJECTS])
        for project, status in pairs:
            status.track_record = self._records[project][1]

    def _update(self, lapsed: Sequence[tuple[Project, Moment]]) -> None:
        finals = [recent(moment) for _, moment in lapsed]
        past: list[Checkpoint] = []
        for (_, moment), own in zip(lapsed, finals, strict=True):
            new = [each for each in own if moment.history.recall(("errors", each.version)) is None]
            past += past_checkpoints(moment.history, new, CHECKPOINTS)
        errors = defaultdict(list)
        for (final, _, _), it in zip(past, past_forecasts(self._delivery.predictor, past), strict=True):
            if not it.decided:
                errors[final.version].append(
                    (1, (it.probability - it.success) ** 2, (it.base_rate - it.success) ** 2)
                )
        for (project, moment), own in zip(lapsed, finals, strict=True):
            history, sums = moment.history, []
            for version in (each.version for each in own):
                known = history.recall(("errors", version))
                if known is None:
                    known = tuple(map(sum, zip(*errors[version], strict=True)))
                    history.remember(
                        ("errors", version), max(version.deadline, version.at_share(1)), known, lasting=True
                    )
                sums += [known] if known else []
            record = None
            if sums:
                forecasts, ours, base = map(sum, zip(*sums, strict=True))
                record = TrackRecord(len(sums), round(ours / forecasts, 4), round(base / forecasts, 4))
            self._records[project] = moment.period, record
            history.tidy(moment.time)
