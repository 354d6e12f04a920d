"""From a table of past projects to an organisation's baseline."""

from collections.abc import Mapping
from pathlib import Path

from riskwarden.errors import InputError
from riskwarden.forecasts.baseline.judge import METRICS, model_name
from riskwarden.sources.tables import Table, fold
from riskwarden.sources.tables.cells import quoted
from riskwarden_schemas.status.milestones import Objective
from riskwarden_trainers.baseline.projects import FACTOR_LEVELS, FOLDS, LEAVE_ONE_OUT_UP_TO, Projects
from riskwarden_trainers.baseline.report import BaselineReport, NetworkReport
from riskwarden_trainers.baseline.table import Design, ProjectTable
from riskwarden_trainers.baseline.training import TrainedBaseline

# An SPI or CPI of 1 is exactly on plan.
THEORETICAL_THRESHOLD = 1.0
_LEAST_IN_CLASS = 3
_NO_SCATTER = 0.002


def train_from_table(
    table: Table,
    design: Design,
    out: Path,
    *,
    objective: Objective | None,
    known: Mapping[str, str],
    seed: int,
) -> BaselineReport:
    objective = _objective(design, objective)
    source = ProjectTable(table, design)
    projects = source.projects
    known_codes = _known_codes(projects, known)
    trained = TrainedBaseline.train(projects, source.outcomes, seed)
    threshold, prior = trained.threshold, trained.prior()
    conditional = trained.prior([known_codes.get(index) for index in threshold.kept]) if known else None
    name = model_name(objective) if objective else "baseline"
    data = f"{len(projects)} rows of {Path(table.name).name}"
    files = [
        trained.save_classifier(out, name, prior, data, simulated=False),
        trained.save_threshold(out, f"{name}_threshold", data),
    ]
    unit = "one" if projects.group_count == len(projects) else "one-group"
    return BaselineReport(
        prior=prior.share,
        grid=prior,
        known=dict(known),
        conditional=conditional,
        rows=len(projects),
        successes=int(threshold.successes(projects).sum()),
        metric=threshold.metric,
        lower_is_better=design.lower_is_better,
        objective=objective,
        factors=threshold.factors,
        pruned=[factor.name for index, factor in enumerate(projects.factors) if index not in threshold.kept],
        left_out=source.left_out,
        validation=f"leave-{unit}-out" if len(projects) <= LEAVE_ONE_OUT_UP_TO else f"{FOLDS}-fold",
        threshold=NetworkReport.of(threshold.network, len(projects)),
        classifier=NetworkReport.of(trained.classifier, len(projects)),
        skill=trained.skill,
        notes=[*source.notes, *_findings(trained, objective)],
        files=[str(file) for file in files],
    )


def _objective(design: Design, named: Objective | None) -> Objective | None:
    """A metric that has the name and the direction of an objective's needs no `--objective`."""
    if named is not None and METRICS[named].lower_is_better != design.lower_is_better:
        verb = "pass" if METRICS[named].lower_is_better else "leave out"
        raise InputError(f"the {named} baseline judges {METRICS[named].name}: {verb} --lower-is-better")
    asked = (fold(design.metric), design.lower_is_better)
    matches = (objective for objective, (name, lower) in METRICS.items() if (fold(name), lower) == asked)
    return named or next(matches, None)


def _known_codes(projects: Projects, known: Mapping[str, str]) -> dict[int, float]:
    positions = {fold(factor.name): index for index, factor in enumerate(projects.factors)}
    codes = {}
    for name, value in known.items():
        if fold(name) not in positions:
            raise InputError(f"--known: {quoted(name)} is not among the factors")
        factor = projects.factors[positions[fold(name)]]
        code = factor.variable(FACTOR_LEVELS).code(value)
        if code is None:
            takes = ", ".join(map(quoted, factor.labels)) or "a number"
            raise InputError(f"--known: {quoted(name)} takes {takes}, not {quoted(value)}")
        codes[positions[fold(name)]] = code
    return codes


def _findings(trained: TrainedBaseline, objective: Objective | None) -> list[str]:
    projects, findings = trained.projects, []
    metric, values = trained.threshold.metric, projects.metric.codes
    if outliers := ((values < metric.lowest) | (values > metric.highest)).sum():
        findings.append(f"Rows whose metric is far out, and counts as the end of its range: {outliers}.")
    successes = trained.threshold.successes(projects).sum()
    if min(successes, len(projects) - successes) < _LEAST_IN_CLASS:
        findings.append("Nearly all rows are in one class, so there is little to learn from.")
    if trained.threshold.network.fit.validation_error < _NO_SCATTER:
        findings.append("The factors all but fix the metric, so the labels are the threshold's own error.")
    if not trained.skill.threshold.beats_base:
        findings.append("The factors are not shown to explain the metric, so those kept may be chance.")
    if objective is not None and not projects.lower_is_better:
        accepted = trained.classifier(trained.threshold.inputs(projects)) >= 0.5
        on_plan = values >= THEORETICAL_THRESHOLD
        findings.append(
            f"Rows to investigate: {(accepted & ~on_plan).sum()} are better than usual but below "
            f"{THEORETICAL_THRESHOLD:g}, and {(on_plan & ~accepted).sum()} reach it but are worse than usual."
        )
    return findings
