from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference_data import dataset, reference

import course_lib as cl
from course_lib.regression import reml

REFERENCE = reference("variance_components")
LEVELS = ["school", "room"]


def simulate(seed, schools=8, rooms=3, rows=70, sds=(1.0, 1.0)):
    """Unequal schools, each of which numbers its rooms from 0."""
    rng = np.random.default_rng(seed)
    school = rng.choice(schools, rows, p=rng.dirichlet(np.full(schools, 2.0)))
    room, x = rng.integers(rooms, size=rows), rng.normal(size=rows)
    d = rng.normal(size=(schools, rooms))[school, room]
    y = 1 + 2 * x - d + rng.normal(0, sds[0], schools)[school] + rng.normal(size=rows)
    y += rng.normal(0, sds[1], (schools, rooms))[school, room]
    return pd.DataFrame({"school": school, "room": room, "x": x, "d": d, "y": y})


def textbook(data, levels, ratios, terms=("x", "d")):
    """REML from the full covariance matrix: log likelihood, coefficients, SEs and effects."""
    X, y = np.column_stack([np.ones(len(data)), data[list(terms)]]), data.y.to_numpy()
    codes = [data.groupby(levels[: i + 1]).ngroup().to_numpy() for i in range(len(levels))]
    V = np.eye(len(y)) + sum(r * (c[:, None] == c) for r, c in zip(ratios, codes, strict=True))
    inverse = np.linalg.inv(V)
    bread = np.linalg.inv(X.T @ inverse @ X)
    coef = bread @ X.T @ inverse @ y
    pull, df = inverse @ (y - X @ coef), len(y) - X.shape[1]
    variance = (y - X @ coef) @ pull / df
    log_dets = np.linalg.slogdet(V)[1] - np.linalg.slogdet(bread)[1]
    loglik = -(log_dets + df * (1 + np.log(2 * np.pi * variance))) / 2
    effects = [r * np.bincount(c, pull) for r, c in zip(ratios, codes, strict=True)]
    return loglik, coef, np.sqrt(np.diag(bread) * variance), effects


@pytest.mark.parametrize("name", REFERENCE)
def test_matches_lme4(name):
    entry = REFERENCE[name]
    formula, nesting = entry["spec"]["formula"].split(" + (1 | ")
    levels, data = nesting.rstrip(")").split("/"), dataset(entry["dataset"])
    if "ses_mean" in formula:
        data["ses_mean"] = data.groupby("school").ses.transform("mean")
    fit, expected = cl.variance_components(formula, data, levels), entry["values"]
    variances = {key.split(":")[0].lower(): value for key, value in expected["variance"].items()}
    assert_allclose(fit.variances[list(variances)], list(variances.values()), rtol=1e-4)
    assert_allclose(fit.params, list(expected["coef"].values()), rtol=1e-4)
    assert_allclose(fit.bse, list(expected["se"].values()), rtol=1e-4)
    assert_allclose(fit.diagnostics["loglik"], expected["loglik"], rtol=1e-10)
    iccs = [expected[key] for key in ["icc_top", "icc_same_inner_group"][: len(levels)]]
    assert_allclose(fit.icc, iccs, rtol=1e-4)
    first_five = list(expected["blup_top_first5"].values())
    assert_allclose(fit.effects[levels[0]].head(), first_five, rtol=1e-4)
    assert fit.nobs == expected["n"]
    assert [len(e) for e in fit.effects.values()] == sorted(expected["n_groups"].values())


@given(
    seed=st.integers(0, 10**6),
    sds=st.tuples(*[st.sampled_from([0, 0.3, 1, 30])] * 2),
    levels=st.sampled_from([["school"], LEVELS, [*LEVELS, "table"]]),
)
def test_is_the_peak_of_the_textbook_likelihood(seed, sds, levels):
    data = simulate(seed, sds=sds).assign(table=lambda rows: rows.index % 2)
    fit = cl.variance_components("y ~ x + d", data, levels)
    ratios = (fit.variances / fit.variances["residual"]).to_numpy()[:-1]
    loglik, coef, errors, effects = textbook(data, levels, ratios)
    assert_allclose(fit.diagnostics["loglik"], loglik, rtol=1e-9)
    assert_allclose([fit.params, fit.bse], [coef, errors], rtol=1e-6)
    for level, expected in zip(levels, effects, strict=True):
        assert_allclose(fit.effects[level], expected, atol=1e-6)
    nearby = [ratios + (ratios + 0.01) * step for step in 0.01 * np.eye(len(levels))]
    for other in [*nearby, ratios * 0.99, *product([0, 0.3, 5], repeat=len(levels))]:
        assert textbook(data, levels, other)[0] <= loglik + 1e-8


def test_recovers_a_simulated_truth():
    data = simulate(0, schools=4000, rows=200_000, sds=(2, 0.5))
    fit = cl.variance_components("y ~ x + d", data, LEVELS)
    assert_allclose(fit.variances, [4, 0.25, 1], rtol=0.07)
    assert (abs(fit.params - [1, 2, -1]) < 4 * fit.bse).all()


def test_a_variance_can_be_exactly_zero():
    data = simulate(1)
    data["y"] -= data.groupby(LEVELS).y.transform("mean")
    fit = cl.variance_components("y ~ 1", data, LEVELS)
    assert fit.variances.tolist() == [0, 0, pytest.approx(data.y.var())]
    assert (fit.effects["room"] == 0).all()


@pytest.mark.parametrize("sds", [(1e5, 0), (0, 1e5), (1e6, 1e3)])
def test_converges_when_variances_differ_hugely(sds):
    fit = cl.variance_components(
        "y ~ x", simulate(2, 300, rows=9000, sds=sds).eval("y = y + d"), LEVELS
    )
    assert_allclose(fit.variances["residual"], 1, rtol=0.06)
    assert_allclose(fit.variances.max(), max(sds) ** 2, rtol=0.25)


def test_an_unconverged_fit_is_never_returned(monkeypatch):
    def gives_up(function, start, **options):
        return reml.optimize.OptimizeResult(x=start + 0.5, fun=0.0)

    monkeypatch.setattr(reml.optimize, "minimize", gives_up)
    monkeypatch.setattr(reml.optimize, "root", gives_up)
    with pytest.raises(RuntimeError, match="did not converge"):
        cl.variance_components("y ~ x", simulate(3), LEVELS)


def test_labels_storage_scale_and_order_change_nothing():
    data = simulate(4)
    plain = cl.variance_components("y ~ x + d", data, LEVELS)
    untidy = pd.DataFrame(
        {
            "l'école": data.school.astype(pd.CategoricalDtype(range(-2, 12))),
            "room id": (data.school.astype(str) + data.room.astype(str)).astype("string[pyarrow]"),
            "y": (data.y + 1e8).astype("Float64"),
            "x": data.x + 1e7,
            "d": data.d * 1e-9,
        }
    )
    untidy = pd.concat([untidy, untidy.head(2).assign(y=pd.NA)]).sample(frac=1, random_state=0)
    before = untidy.copy()
    fit = cl.variance_components("y ~ x + d", untidy, ["l'école", "room id"])
    assert_allclose(fit.variances, plain.variances, rtol=1e-5)
    assert_allclose(fit.tidy().loc["x"], plain.tidy().loc["x"], atol=1e-6)
    for (school, room), effect in plain.effects["room"].items():
        assert_allclose(fit.effects["room id"][school, f"{school}{room}"], effect, atol=1e-6)
    assert "model-based" in repr(fit) and "2 (missing y)" in repr(fit)
    pd.testing.assert_frame_equal(untidy, before)


@pytest.mark.parametrize(
    ("formula", "levels", "message"),
    [
        ("y ~ x + I(2 * x)", LEVELS, r"not identified: x, I\(2 \* x\)"),
        ("y ~ x", ["school", "copy"], "'copy' never varies within 'school'"),
        ("y ~ x", ["unique_room", "school"], "outermost first"),
        ("y ~ x", ["one", "school"], "'one' has only one group"),
        ("y ~ x", ["school", "pupil"], "Each group of 'pupil' has one row"),
        ("y ~ x + C(school)", LEVELS, "at the level 'school'"),
        ("y ~ C(unique_room)", LEVELS, "at the level 'room'"),
        ("d ~ x", LEVELS, "d has no unexplained variation within 'room'"),
        ("thrice ~ x", LEVELS, "no unexplained variation"),
        ("y ~ x", [], "one or more different levels"),
        ("y ~ x", ["school", "school"], "one or more different levels"),
        ("y ~ x", ["class"], "no column 'class'"),
    ],
)
def test_refusals_name_the_cause(formula, levels, message):
    data = simulate(5)
    data = data.assign(copy=-data.school, unique_room=3 * data.school + data.room, one=1)
    data["thrice"] = 3 * data.x
    with pytest.raises(ValueError, match=message):
        cl.variance_components(formula, data.assign(pupil=data.index), levels)


@pytest.mark.parametrize("seed", [660, 3075, 3593, 4757])
def test_a_second_peak_is_found_when_the_first_is_at_zero(seed):
    """In these few, very unequal groups the likelihood first falls, and then rises higher."""
    rng = np.random.default_rng(seed)
    schools, depth = rng.integers(3, 9), rng.integers(1, 3)
    school = np.repeat(np.arange(schools), rng.integers(1, 5, schools) if depth == 2 else 1)
    sizes = np.ceil(rng.lognormal(1, 1.8, len(school))).clip(1, 400).astype(int)
    room, sds = np.repeat(np.arange(len(school)), sizes), rng.choice([0, 0.1, 0.3, 1, 3], 2)
    y = sds[0] * rng.standard_t(3, schools)[school][room]
    y += sds[1] * (depth - 1) * rng.standard_t(3, len(school))[room]
    y += rng.normal(size=len(room))
    data, levels = pd.DataFrame({"school": school[room], "room": room, "y": y}), LEVELS[:depth]

    fit = cl.variance_components("y ~ 1", data, levels)
    grid = product([0, 0.03, 0.07, 0.16, 0.37, 0.86, 2], repeat=depth)
    heights = [textbook(data, levels, ratios, terms=[])[0] for ratios in grid]
    assert fit.diagnostics["loglik"] >= max(heights) > heights[0]
