"""Every estimator that takes weights reads them in the same way."""

import numpy as np
import pandas as pd
import pyfixest as pf
import pytest
import statsmodels.formula.api as smf
from every_estimator import tidy_data
from numpy.testing import assert_allclose

import course_lib as cl

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")  # inside pyfixest

DATA = tidy_data().assign(w=np.random.default_rng(1).integers(1, 9, 180))
FITS = {
    "mundlak": lambda data, w: cl.mundlak("y ~ x", data, "unit", "year", weights=w),
    "iv": lambda data, w: cl.iv("y ~ 1 | unit | x ~ z", data, cluster="site", weights=w),
    "event_study": lambda data, w: cl.event_study(
        cl.Panel(data, "y", "unit", "year", treatment="d", weights=w)
    ),
}
every_fit = pytest.mark.parametrize("fit", FITS.values(), ids=FITS)


@every_fit
def test_a_series_is_matched_by_its_index_and_scale_does_not_matter(fit):
    named, shuffled = fit(DATA, "w"), DATA.sample(frac=1, random_state=0)
    assert_allclose(fit(shuffled, 1e9 * DATA["w"]).tidy(), named.tidy())
    assert_allclose(fit(DATA, DATA["w"] * 0 + 3).tidy(), fit(DATA, None).tidy())
    assert "Weighted by w" in repr(named)


@every_fit
def test_zero_and_missing_weights_are_counted_among_the_rows_left_out(fit):
    weights = DATA["w"].mask(DATA.index.isin([7, 2]), 0).mask(DATA.index == 30)
    result = fit(DATA.assign(w=weights), "w")
    assert result.dropped["zero w"] == 2 and result.dropped["missing w"] == 1
    assert_allclose(result.tidy(), fit(DATA.assign(y=DATA["y"].where(weights > 0)), "w").tidy())


@every_fit
@pytest.mark.parametrize(
    ("weights", "error", "message"),
    [
        (DATA["w"] - 2, ValueError, "'w' have negative.*-1"),
        (DATA["w"] * np.inf, ValueError, "infinite"),
        (DATA["w"] * 0, ValueError, "zero w"),
        (DATA["w"].astype(str), ValueError, "must hold numbers"),
        (DATA["w"].head(9), ValueError, "index does not match"),
        (DATA["w"].to_numpy(), TypeError, "column's name or a Series"),
        ("pop", ValueError, "no column 'pop'"),
    ],
)
def test_bad_weights_are_refused(fit, weights, error, message):
    with pytest.raises(error, match=message):
        fit(DATA, weights)


@pytest.mark.parametrize("time", [None, "year"])
def test_weighted_mundlak_is_weighted_fixed_effects(time):
    data = DATA.sample(frac=0.8, random_state=1)
    ours = cl.mundlak("y ~ x + z", data, "unit", time, weights="w")
    options = {"vcov": {"CRV1": "unit"}, "weights": "w", "fixef_rm": "none"}
    theirs = pf.feols("y ~ x + z | unit" + " + year" * bool(time), data, **options)
    assert_allclose(ours.params[["x", "z"]], theirs.coef(), rtol=1e-6)
    two_more_terms = np.sqrt((144 - 3 - 4 * bool(time)) / (144 - 5 - 4 * bool(time)))
    assert_allclose(ours.bse[["x", "z"]], theirs.se() * two_more_terms, rtol=1e-6)


def test_weighted_mundlak_runs_the_regression_on_weighted_means():
    totals = pd.DataFrame({"wx": DATA.w * DATA.x, "w": DATA.w}).groupby(DATA.unit).transform("sum")
    by_hand = smf.wls("y ~ x + x_mean", DATA.assign(x_mean=totals.wx / totals.w), weights=DATA.w)
    by_hand = by_hand.fit(cov_type="cluster", cov_kwds={"groups": DATA.unit})
    ours = cl.mundlak("y ~ x", DATA, "unit", weights="w")
    assert_allclose(ours.params, by_hand.params)
    pd.testing.assert_frame_equal(ours.cov_params(), by_hand.cov_params())
