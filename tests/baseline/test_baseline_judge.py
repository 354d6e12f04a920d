import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskwarden.errors import InputError
from riskwarden.forecasts.baseline import BaselineJudge
from riskwarden.forecasts.baseline.grid import Grid
from riskwarden.forecasts.baseline.variables import Variable
from riskwarden.forecasts.models import Models
from riskwarden_schemas.status.milestones import MilestoneStatus, Success
from riskwarden_trainers.baseline.defaults import FACTORS, RATINGS, build_defaults

DEFAULT = BaselineJudge(Models())
ALL_SET = Success(0.5, 0.5, 0.5)
factor_sets = st.dictionaries(st.sampled_from([*FACTORS, "other"]), st.sampled_from([*RATINGS, "odd", 3.0]))
values = st.floats(0, 3)


def judged(judge, success=ALL_SET, **fields):
    milestone = MilestoneStatus(
        state="active", goal="scope", scope_points=9, done_points=3, open_bugs=0, success=success, **fields
    )
    judge.judge([milestone])
    return milestone.baseline


def numeric(name, count):
    return Variable(name=name, kind="numeric", levels=tuple(range(count)), lowest=0, highest=count - 1)


def beats_the_sum(rows):
    return (rows[:, -1] > rows[:, :-1].sum(axis=1) / 2).astype(float)


def test_the_grid_is_listed_exactly_and_known_factors_are_fixed():
    factors, metric = [numeric("a", 3), numeric("b", 4), numeric("c", 5)], numeric("m", 7)
    for known, seconds in (([None] * 3, range(4)), ([None, 2.0, None], [2])):
        points = np.array(list(product(range(3), seconds, range(5), range(7))))
        prior = Grid(factors, metric, known, 60).prior(beats_the_sum)
        assert (prior.points, prior.standard_error) == (len(points), 0)
        assert prior.share == pytest.approx(beats_the_sum(points).mean())


def test_a_sampled_prior_is_within_its_stated_error_of_the_papers_600_000_points():
    factors = [numeric(name, count) for name, count in zip("abcdefg", (8, 5, 5, 5, 3, 4, 5), strict=True)]
    exact, sampled = (
        Grid(factors, numeric("m", 10), [None] * 7, most).prior(beats_the_sum) for most in (60_000, 500)
    )
    assert (exact.evaluated, sampled.evaluated, sampled.points) == (600_000, 5000, 600_000)
    assert abs(sampled.share - exact.share) < 2 * sampled.standard_error < 0.02


def test_the_defaults_are_labelled_as_simulated_and_split_at_the_usual_values():
    baseline = judged(DEFAULT, spi=0.85, cpi=0.9, defect_rate=0.15)
    assert set(baseline) == {"schedule", "budget", "quality"}
    for one in baseline.values():
        assert one.simulated
        assert (one.prior, one.posterior) == pytest.approx((0.5, 0.5), abs=0.08)


def test_the_shipped_defaults_can_be_built_again(tmp_path):
    build_defaults(tmp_path, 0)
    fields = {"spi": 0.8, "cpi": 1.0, "defect_rate": 0.1, "factors": {"tool_use": "high"}}
    for objective, rebuilt in judged(BaselineJudge(Models(tmp_path)), **fields).items():
        assert rebuilt.posterior == pytest.approx(judged(DEFAULT, **fields)[objective].posterior, abs=0.05)


def test_only_objectives_that_are_set_get_a_simulated_baseline_and_no_metric_gives_no_posterior():
    baseline = judged(DEFAULT, Success(schedule=0.4), defect_rate=0.2)
    assert list(baseline) == ["schedule"]
    assert baseline["schedule"].posterior is None
    assert 0 < baseline["schedule"].prior < 1


@given(factor_sets, values, values)
def test_a_better_metric_never_lowers_the_posterior(factors, first, second):
    low, high = sorted((first, second))
    worse = judged(DEFAULT, factors=factors, spi=low, cpi=low, defect_rate=high)
    better = judged(DEFAULT, factors=dict(reversed(factors.items())), spi=high, cpi=high, defect_rate=low)
    for objective in worse:
        assert 0 < worse[objective].posterior <= better[objective].posterior < 1
        assert worse[objective].prior == better[objective].prior


def test_an_organisations_model_replaces_the_default_for_its_objective(report):
    models = Models(Path(report.files[0]).parent)
    judge, known = BaselineJudge(models), {"Domain": "WEB", "experience": "High"}
    baseline = judged(judge, factors=known, spi=1.0)
    assert (baseline["schedule"].simulated, baseline["budget"].simulated) == (False, True)
    assert baseline["schedule"].prior == round(report.conditional.share, 4)
    assert judged(judge, factors={"domain": "unheard of"})["schedule"].prior == round(report.prior, 4)
    for spi in np.linspace(1.1, 1.3, 21):
        direct = models.get("baseline_schedule").run([[0, 1, report.factors[1].code("high"), 20, spi]]).item()
        online = judged(judge, factors=known | {"size": 20.0}, spi=spi)["schedule"].posterior
        assert online == pytest.approx(direct, abs=0.01)


@pytest.mark.parametrize(("file", "cause"), [(0, "wrong direction"), (1, "not a baseline classifier")])
def test_a_model_under_the_wrong_name_is_refused(report, tmp_path, file, cause):
    for suffix in (".onnx", ".json"):
        shutil.copy(Path(report.files[file]).with_suffix(suffix), tmp_path / f"baseline_quality{suffix}")
    with pytest.raises(InputError, match=cause):
        BaselineJudge(Models(tmp_path))
