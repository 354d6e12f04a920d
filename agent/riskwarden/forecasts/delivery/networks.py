"""The networks behind the delivery forecasts."""

from riskwarden.forecasts.delivery.columns import Array
from riskwarden.forecasts.delivery.inputs import finish, flow, hours, quality, sprints
from riskwarden.forecasts.delivery.mixture import Mixture
from riskwarden.forecasts.models import Model, Models

FINISH, HOURS, FLOW, SPRINT, QUALITY = (
    *("success-finish", "success-budget", "success-flow", "success-schedule", "success-quality"),
)
FEATURES: dict[str, tuple[str, ...]] = {
    FINISH: finish.FEATURES,
    HOURS: hours.FEATURES,
    FLOW: flow.FEATURES,
    SPRINT: sprints.FEATURES,
    QUALITY: quality.FEATURES,
}


class Networks:
    def __init__(self, models: Models) -> None:
        self.finish, self.hours, self.flow = (
            Mixture(models, name, FEATURES[name]) for name in (FINISH, HOURS, FLOW)
        )
        self.sprint, self.quality = (models.get(name, FEATURES[name]) for name in (SPRINT, QUALITY))


def log_odds(classifier: Model, rows: Array) -> Array:
    """For rows in an array of any shape."""
    return classifier.run(rows.reshape(-1, rows.shape[-1])).reshape(rows.shape[:-1])
