"""What `riskwarden-train success` says about a table."""

from msgspec import Struct

from riskwarden.forecasts.baseline.grid import HISTOGRAM_BINS, GridPrior
from riskwarden.forecasts.baseline.variables import Variable
from riskwarden.formatting import UNKNOWN
from riskwarden.sources.tables.cells import quoted
from riskwarden_schemas.status.milestones import Objective
from riskwarden_trainers.baseline.networks import BaselineNetwork
from riskwarden_trainers.baseline.skill import Score, Skill
from riskwarden_trainers.tabulate import tabulate

_BAR_WIDTH = 40


class NetworkReport(Struct, kw_only=True):
    """Errors are mean squares; the threshold's are in variances of the metric."""

    inputs: int
    components: int
    hidden_units: int
    epochs: int
    training_error: float
    validation_error: float

    @classmethod
    def of(cls, network: BaselineNetwork, rows: int) -> "NetworkReport":
        """Only the table's own rows count, which come first."""
        return cls(
            inputs=len(network.projection.means),
            components=network.projection.components,
            hidden_units=network.fit.perceptron.hidden,
            epochs=network.fit.epochs,
            training_error=float(network.fit.training_squares[:rows].mean()),
            validation_error=float(network.fit.validation_squares[:rows].mean()),
        )


class BaselineReport(Struct, kw_only=True):
    prior: float
    grid: GridPrior
    known: dict[str, str]
    conditional: GridPrior | None
    rows: int
    successes: int
    metric: Variable
    lower_is_better: bool
    objective: Objective | None
    factors: tuple[Variable, ...]
    pruned: list[str]
    left_out: dict[str, str]
    validation: str
    threshold: NetworkReport
    classifier: NetworkReport
    skill: Skill
    notes: list[str]
    files: list[str]

    def describe(self) -> str:
        sections = [
            self._inputs(),
            self._networks(),
            self._prior(),
            self._skill(),
            self.notes,
            self._outputs(),
        ]
        return "\n\n".join("\n".join(lines) for lines in sections if lines)

    def _inputs(self) -> list[str]:
        metric, direction = self.metric, "lower" if self.lower_is_better else "higher"
        lines = [
            f"{self.rows} rows, of which {self.successes} did better than usual for their factors.",
            f"Metric: {quoted(metric.name)}, {direction} is better, from {metric.levels[0]:g} to "
            f"{metric.levels[-1]:g}{' on a logarithmic scale' if metric.logarithmic else ''}",
            "Factors: " + ", ".join(f"{quoted(factor.name)} ({factor.kind})" for factor in self.factors),
        ]
        if self.pruned:
            lines.append("Pruned: " + ", ".join(map(quoted, self.pruned)))
        if self.left_out:
            lines.append(
                "Left out: " + ", ".join(f"{quoted(name)} ({why})" for name, why in self.left_out.items())
            )
        return lines

    def _networks(self) -> list[str]:
        rows = [
            ["Network", "Inputs", "Components", "Hidden units", "Epochs", "Training MSE", "Validation MSE"]
        ]
        for name, one in (("Threshold", self.threshold), ("Classifier", self.classifier)):
            sizes = map(str, (one.inputs, one.components, one.hidden_units, one.epochs))
            rows.append([name, *sizes, f"{one.training_error:.4f}", f"{one.validation_error:.4f}"])
        return [*tabulate(rows), f"Validation is {self.validation}. It guided the pruning, so it flatters."]

    def _prior(self) -> list[str]:
        lines, counts = [f"Prior: {_share(self.grid)}"], self.grid.histogram
        if self.conditional is not None:
            known = ", ".join(f"{quoted(name)} = {quoted(value)}" for name, value in self.known.items())
            lines.append(f"Prior given {known}: {_share(self.conditional)}")
        rows = [["Posterior", "", "Points"]]
        for index, count in enumerate(counts):
            bounds = f"{index / HISTOGRAM_BINS:.1f}-{(index + 1) / HISTOGRAM_BINS:.1f}"
            rows.append([bounds, "#" * round(_BAR_WIDTH * count / max(counts)), f"{count:,}"])
        return [*lines, *tabulate(rows, left=2)]

    def _skill(self) -> list[str]:
        skill, scale = self.skill, "log " if self.metric.logarithmic else ""
        rows = [
            ["", "Against", "Verdict", "Error", "Base", "Skill"],
            _row(f"Threshold: {scale}metric (MSE)", "the mean", skill.threshold),
            _row("Prior: better than usual (Brier)", "base rate", skill.prior),
            _row("Posterior: better than usual (Brier)", "base rate", skill.posterior),
        ]
        if skill.outcome is not None:
            rows.append(_row("Posterior: real outcome (Brier)", "base rate", skill.outcome))
        return [
            f"Out of sample, with pruning and labels redone in {skill.folds} folds. "
            f"The base rate is {skill.base_rate:.2f}.",
            *tabulate(rows, left=3),
            "The posterior sees the metric that decides the label, so its skill at that is no forecast.",
        ]

    def _outputs(self) -> list[str]:
        use = (
            "To have the agent use it, train on SPI, CPI or the defect rate, and pass --objective."
            if self.objective is None
            else f"With `models:` set to that folder, the agent uses it for the {self.objective} baseline."
        )
        return [f"Wrote {' and '.join(self.files)}.", use]


def _share(prior: GridPrior) -> str:
    if prior.evaluated == prior.points:
        return f"{prior.share:.3f}, exact over the grid's {prior.points:,} points"
    return (
        f"{prior.share:.3f} with a standard error of at most {max(prior.standard_error, 0.0001):.4f}, "
        f"from {prior.evaluated:,} of the grid's {prior.points:.3g} points"
    )


def _row(name: str, base: str, score: Score) -> list[str]:
    verdict = (
        "skill" if score.beats_base else "within noise" if score.error < score.base_error else "no skill"
    )
    skill = UNKNOWN if score.skill is None else f"{score.skill:+.0%}"
    return [name, base, verdict, f"{score.error:.4g}", f"{score.base_error:.4g}", skill]
