"""The catalogue's signals as gauges."""

from collections.abc import Iterable, Mapping

from riskwarden.metrics.exposition import Column, Gauge, GaugeTable, labels_text
from riskwarden.signals.catalogue import CATALOGUE
from riskwarden.signals.entries import Reader, Signal, Subject
from riskwarden.signals.scales import Scale

# Our own labels, and those that Prometheus and the alert rules set. A user's may not take their place.
RESERVED_LABELS = frozenset(
    {"project", *(name for signal in CATALOGUE for name in signal.label_names)}
    | {"job", "instance", "namespace", "pod", "le", "quantile", "alertname", "alertstate", "severity"}
)


def project_labels(name: str, own: Mapping[str, str]) -> str:
    """Every series carries the project's own labels, so that any alert can be routed without a join."""
    named = {f"label_{key}" if key in RESERVED_LABELS else key: value for key, value in sorted(own.items())}
    return labels_text({"project": name} | named)[1:]


def _sampled(read: Reader, scale: Scale) -> Column:
    if type(scale).sample is Scale.sample and type(scale).number is Scale.number:
        return lambda members: list(map(read, members))
    sample = scale.number if type(scale).sample is Scale.sample else scale.sample
    return lambda members: [None if known is None else sample(known) for known in map(read, members)]


def _tables(signals: Iterable[Signal]) -> tuple[GaugeTable, ...]:
    gauges: dict[Subject, dict[str, Gauge]] = {}
    for signal in signals:
        if signal.series is None:
            continue
        of_subject = gauges.setdefault(signal.subject, {})
        columns = of_subject.setdefault(signal.series, Gauge(signal.series, signal.meaning, {})).columns
        if isinstance(signal.read, Mapping):
            for value, read in signal.read.items():
                columns[labels_text({signal.by or "": value})] = _sampled(read, signal.scale)
        else:
            columns[labels_text(signal.labels)] = _sampled(signal.read, signal.scale)
    return tuple(GaugeTable(subject, list(each.values())) for subject, each in gauges.items())


TABLES = _tables(CATALOGUE)
