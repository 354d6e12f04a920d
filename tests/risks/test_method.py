from itertools import combinations
from statistics import mean

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskwarden.forecasts.risks import RiskRanker
from riskwarden.forecasts.risks.evidence import Views
from tests.risks.samples import (
    NOW,
    dempster,
    entropy,
    fuse,
    mass_function,
    project_of,
    rank,
    said,
    settings,
    speakers,
)


def close(expected, tolerance=1e-6):
    return pytest.approx(expected, abs=tolerance)


def explain(assessments, **risks):
    return RiskRanker(settings(**risks)).explain(project_of(assessments), "X", NOW)


@st.composite
def views(draw, levels):
    keys = st.lists(st.sampled_from(levels), min_size=1, max_size=5).map("|".join)
    parts = draw(st.dictionaries(keys, st.integers(0, 20), max_size=3))
    total = sum(parts.values()) + draw(st.integers(0, 10))
    return {key: part / (total or 1) for key, part in parts.items()}


@given(st.lists(st.tuples(views("12345"), views("ABCDE")), min_size=1, max_size=8))
def test_fusion_equals_the_pairwise_rule(panel):
    probabilities, severities = zip(*panel, strict=True)
    risks = rank([said(f"e{n}", *view) for n, view in enumerate(panel)])
    expected = fuse(probabilities, "12345"), fuse(severities, "ABCDE")
    if expected == (None, None):
        assert risks == []
        return
    assert risks[0].probability == close(expected[0])
    assert risks[0].severity == close(expected[1])
    conflicts = [
        mean(dempster(*pair)[1] for pair in combinations(functions, 2))
        for functions in (speakers(probabilities, "12345"), speakers(severities, "ABCDE"))
        if len(functions) > 1
    ]
    assert risks[0].conflict == close(max(conflicts, default=None))


def test_the_papers_example_1_holds_for_the_reference_rule_and_for_our_conflict():
    first, second = {"A": 0.6, "B": 0.2, "A|B": 0.2}, {"A": 0.1, "B": 0.7, "A|B": 0.2}
    combined, _ = dempster(mass_function(first, "AB"), mass_function(second, "AB"))
    assert [combined[frozenset(focal)] for focal in ("A", "B", "AB")] == close([0.3571, 0.5714, 0.0714], 1e-4)
    assert rank([said("a", {}, first), said("b", {}, second)])[0].conflict == 0.44


def test_the_papers_examples_2_and_3():
    entropies = Views([{"A": 0.7, "A|B": 0.3}, {"A": 0.7, "A|B|C": 0.3}]).deng_entropy()
    assert entropies.tolist() == close([1.3568, 1.7235], 1e-4)


def test_the_explanation_retraces_the_papers_steps_for_p1():
    panel = [
        said("E1", {"1": 0.4, "2": 0.6}, {"B": 0.25, "C": 0.75}),
        said("E2", {"2": 0.8}, {"B": 0.75}),
        said("E3", {"1": 0.85}, {"C": 0.8}),
    ]
    explanation = explain(panel)
    axis = explanation.probability
    assert [each.entropy for each in axis.opinions] == close([0.9710, 1.7128, 1.3530], 1e-4)
    assert [each.weight for each in axis.opinions] == close([0.2405, 0.4243, 0.3352], 1e-4)
    assert [each.conflict for each in axis.opinions] == close([0.415, 0.5, 0.595])
    assert axis.average == close({"1": 0.3811, "2": 0.4838, "1|2|3|4|5": 0.1351}, 1e-4)
    assert axis.belief == close([0.3630, 0.6304, 0, 0, 0], 1e-4)
    assert axis.plausibility == close([0.3696, 0.6370, 0.0066, 0.0066, 0.0066], 1e-4)
    assert [cell.probability + cell.severity for cell in explanation.cells] == ["2C", "2B", "1C", "1B"]
    assert explanation.status == rank(panel)[0]


def test_2000_experts_stay_exact():
    # Nearly a tie, so that the result is neither 0 nor 1 and every digit counts.
    probabilities = [{"2": 0.8} if n % 2 else {"4": 0.8} for n in range(1999)] + [{"3|4": 0.3, "2": 0.5}]
    (risk,) = rank([said(f"e{n}", view, {"C": 0.5}) for n, view in enumerate(probabilities)])
    assert 0.1 < risk.probability[1] < 0.9
    assert risk.probability == close(fuse(probabilities, "12345"))


def test_sure_experts_have_a_say():
    (risk,) = rank(
        [said("a", {"5": 1}, {"E": 1}), said("b", {"5": 1}, {"E": 1}), said("c", {"1": 0.9}, {"E": 1})]
    )
    assert (risk.level, risk.contested) == ("IV", True)
    assert risk.probability[4] > 0.8


def test_sure_experts_in_total_conflict_tie_and_the_higher_level_leads():
    levels = {row: ["I"] * 5 for row in "2345"} | {"1": ["III"] * 5}
    matrix = {"levels": levels, "weights": {row: [1] * 5 for row in "12345"}}
    (risk,) = rank([said("a", {"1": 1}, {"A": 1}), said("b", {"5": 1}, {"A": 1})], matrix=matrix)
    assert (risk.by_level, risk.level, risk.conflict) == ({"I": 0.5, "III": 0.5}, "III", 1)


@pytest.mark.parametrize("blank", [{}, {"3": 0}, {"1|2|3|4|5": 0.6}])
def test_a_blank_abstains(blank):
    panel = [said(name, {"4": 0.9}, {"D": 0.9}) for name in "ab"]
    (risk,) = rank([*panel, said("c", blank, {"D": 0.9})])
    assert (risk.probability[3], risk.severity[3], risk.experts) == (0.99, 0.999, 3)


def test_a_risk_without_a_severity_is_unknown_and_last():
    first, last = rank([said("a", {"5": 1}, {}, "A"), said("a", {"1": 1}, {"A": 1}, "B")])
    assert (first.risk, first.conflict) == ("B", None)
    assert (last.level, last.value, last.by_level, last.severity) == (None, None, {}, None)


def test_a_hesitant_dissenter_who_outweighs_two_is_contested_whatever_the_threshold():
    panel = [
        said("a", {"5": 0.95}, {"C": 1}),
        said("b", {"5": 0.95}, {"C": 1}),
        said("c", {"1": 0.6}, {"C": 1}),
    ]
    explanation = explain(panel, contested_from=2)
    assert explanation.status.probability[0] > explanation.status.probability[4]
    assert explanation.status.contested and explanation.probability.overruled


def test_distant_levels_are_contested_where_neighbours_are_not():
    def contested(level):
        return rank([said("a", {"4": 0.7}, {"C": 1}), said("b", {level: 0.7}, {"C": 1})])[0].contested

    assert [contested(level) for level in "2345"] == [True, False, False, False]


def test_hesitations_that_overlap_fuse_to_their_common_level():
    (risk,) = rank([said("a", {"3|4": 1}, {"C": 1}), said("b", {"4|5": 1}, {"C": 1})])
    assert (risk.probability, risk.value) == ([0, 0, 0, 0.5, 0], 6)


def test_a_panel_that_only_hesitates_is_still_ranked():
    (risk,) = rank([said("a", {"4|5": 0.8}, {"E": 1})])
    assert (risk.probability, risk.level, risk.value, risk.hesitant) == ([0] * 5, "IV", 10, True)


def test_hesitation_can_always_be_shared_out():
    panel = [said("a", {"4|5": 0.9, "1": 0.1}, {"D": 1})]
    assert [(risk.level, risk.hesitant) for risk in rank(panel)] == [("II", True)]
    assert [(risk.level, risk.value) for risk in rank(panel, share_hesitation=True)] == [("IV", 9)]


def test_expert_weights_multiply_the_entropy_and_zero_leaves_out():
    panel = [
        said("Ann", {"4": 0.8}, {"D": 1}),
        said("Bo", {"2": 0.6}, {"D": 1}),
        said("Cy", {"1": 1}, {"A": 1}),
    ]
    explanation = explain(panel, expert_weights={"ann": 3, "Cy": 0})
    ann, bo = (entropy(mass_function(each.probability, "12345")) for each in panel[:2])
    assert explanation.probability.opinions[0].weight == close(3 * ann / (3 * ann + bo))
    assert (explanation.left_out, explanation.status.experts) == ({"Cy": "weight 0"}, 2)


def test_an_own_catalogue_names_owns_and_weighs_risks():
    catalogue = {"V": {"name": "Vendor fails", "category": "supply", "owner": "buying"}}
    panel = [said("a", {"4": 1}, {"C": 1}, "V"), said("a", {"4": 1}, {"D": 1}, "R1")]
    vendor, other = rank(panel, catalogue=catalogue, category_weights={"supply": 2})
    assert (vendor.name, vendor.owner, vendor.level, vendor.value) == ("Vendor fails", "buying", "III", 24)
    assert (other.name, other.value) == (None, 16)


@pytest.mark.parametrize(
    ("risks", "cause"),
    [
        ({"category_weights": {"personel": 2}}, "no risk has that category"),
        ({"matrix": {"weights": {"1": [1] * 5}}}, "exactly the rows"),
        ({"scales": {"level": ["a", "b", "c", "A"]}}, "same word"),
        ({"cross_check": {"experts_worried_from": "II"}}, "overlap"),
    ],
)
def test_settings_that_cannot_be_meant_are_refused(risks, cause):
    with pytest.raises(msgspec.ValidationError, match=cause):
        settings(**risks)
