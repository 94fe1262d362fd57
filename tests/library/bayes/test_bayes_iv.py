import arviz as az
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import course_lib as cl

AJR = "loggdp ~ 1 | risk ~ logmort0"
FORMULA = "y ~ w | x ~ z1 + z2"


def simulate(n=40, **options):
    data = cl.simulate_iv(n, seed=1, n_instruments=2, **options)
    w = np.random.default_rng(2).normal(3, 2, n)
    return data.assign(w=w, x=data.x + w, y=data.y + 2 * w + 5)


def reporter(model):
    """Return a function from a sampler's coordinates to the log density and the named results."""
    names = ["beta", "first_stage", "sigma_first_stage", "sigma", "rho"]
    outputs = [model.logp(), *model.replace_rvs_by_values([model[name] for name in names])]
    compiled = model.compile_fn(outputs, inputs=model.value_vars, mode="FAST_COMPILE")
    start = model.initial_point()
    ends = np.cumsum([value.size for value in start.values()])

    def report(shift):
        parts = np.split(shift, ends[:-1])
        point = {k: v + p.reshape(v.shape) for (k, v), p in zip(start.items(), parts, strict=True)}
        log_density, *values = compiled(point)
        return log_density, np.hstack(values)

    return report, ends[-1]


@pytest.mark.parametrize("chosen", [False, True], ids=["default priors", "chosen priors"])
def test_the_density_is_that_of_the_joint_normal_model(chosen):
    data, eta = simulate(), 3.5 if chosen else 2
    options = {"priors": {"Intercept": (1, 2), "x": (0.5, 0.3)}, "eta": eta, "error_scale": 0.7}
    options |= {"first_stage_priors": {"z2": (-1, 0.4)}}
    report, size = reporter(cl.bayes.iv(FORMULA, data, **(options if chosen else {})))
    sd, mean, normal = data.std(ddof=0), data.mean(), stats.norm.logpdf

    def written_out(a, bx, bw, p, pw, p1, p2, v_sd, e_sd, rho):
        v = data.x - p - pw * data.w - p1 * data.z1 - p2 * data.z2
        e = data.y - a - bx * data.x - bw * data.w
        cov = [[v_sd**2, rho * v_sd * e_sd], [rho * v_sd * e_sd, e_sd**2]]
        total = stats.multivariate_normal.logpdf(np.column_stack([v, e]), cov=cov).sum()
        total += normal(v.mean(), 0, 2.5 * sd.x) + normal(bw, 0, 2.5 * sd.y / sd.w)
        total += normal(pw, 0, 2.5 * sd.x / sd.w) + normal(p1, 0, 2.5 * sd.x / sd.z1)
        if chosen:
            total += normal(a, 1, 2) + normal(bx, 0.5, 0.3) + normal(p2, -1, 0.4)
        else:
            total += normal(a + bx * mean.x + bw * mean.w, mean.y, 2.5 * sd.y)
            total += normal(bx, 0, 2.5 * sd.y / sd.x) + normal(p2, 0, 2.5 * sd.x / sd.z2)
        total += stats.halfcauchy.logpdf([v_sd, e_sd], scale=0.7 if chosen else [sd.x, sd.y]).sum()
        return total + stats.beta.logpdf((rho + 1) / 2, eta, eta)

    gaps = []
    for point in np.random.default_rng(3).normal(0, 0.4, (5, size)):
        log_density, values = report(point)
        slopes = [(report(point + h)[1] - report(point - h)[1]) / 2e-5 for h in 1e-5 * np.eye(size)]
        gaps.append(log_density - written_out(*values) - np.linalg.slogdet(slopes)[1])
    assert np.ptp(gaps) < 1e-5  # equal up to a constant


def test_a_change_of_units_changes_only_the_units():
    data = simulate()
    moved = data.assign(y=1e3 * (data.y + 500), x=1e-2 * (data.x - 70), z1=1e4 * data.z1 + 9)
    (before, size), (after, _) = (reporter(cl.bayes.iv(FORMULA, d)) for d in (data, moved))
    gaps = []
    for point in np.random.default_rng(3).normal(0, 0.4, (5, size)):
        (old_density, old), (new_density, new) = before(point), after(point)
        slopes_and_errors = [1, 2, 4, 5, 6, 7, 8, 9]
        units = [1e5, 1e3, 1e-2, 1e-6, 1e-2, 1e-2, 1e3, 1]
        assert_allclose(new[slopes_and_errors], old[slopes_and_errors] * units, rtol=1e-7)
        gaps.append(new_density - old_density)
    assert np.ptp(gaps) < 1e-6


def assert_mean(draws, expected, slack):
    """Allow four Monte Carlo errors, and `slack` for the published figure's own error."""
    error = az.mcse(draws.to_numpy(), chain_axis=0, draw_axis=1)
    print(f"mean {float(draws.mean()):.4f}, sd {float(draws.std()):.4f}, mcse {error:.4f}")
    assert abs(draws.mean() - expected) < 4 * error + slack


def test_priors_centred_on_two_stage_least_squares_give_causalpys_posterior():
    # CausalPy's documentation, "Instrumental Variable Modelling", reports 0.889 and -0.69.
    model = cl.bayes.iv(
        AJR,
        cl.load("ajr"),
        priors={"Intercept": (1.9943, 1), "risk": (0.9295, 1)},
        first_stage_priors={"Intercept": (9.3659, 1), "logmort0": (-0.6133, 1)},
        error_scale=2,
    )
    posterior = cl.bayes.sample(model, seed=1, draws=2000)["posterior"]
    assert_mean(posterior["beta"].sel(term="risk"), 0.889, slack=0.002)
    assert_mean(posterior["rho"], -0.69, slack=0.005)
    assert_mean(posterior["first_stage"].sel(first_stage_term="logmort0"), -0.631, slack=0.002)


@pytest.mark.parametrize("strength", [0.0, 0.5])
def test_the_sampler_converges_and_covers_the_truth_however_weak_the_instruments(strength):
    data = simulate(5000, strength=strength)
    posterior = cl.bayes.sample(cl.bayes.iv(FORMULA, data), seed=1)["posterior"]
    effect, rho = posterior["beta"].sel(term="x"), posterior["rho"]
    assert abs(effect.mean() - 1) < 3 * effect.std() and abs(rho.mean() - 0.8) < 3 * rho.std()
    if strength:
        liml = cl.iv(FORMULA, data, method="liml", vcov="iid")
        assert_mean(effect, liml.params["x"], slack=0.2 * liml.bse["x"])
        assert_allclose(effect.std(), liml.bse["x"], rtol=0.1)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ w | x ~ w", {}, "Too few instruments"),
        ("y ~ w | x ~ I(2 * w)", {}, "collinear"),
        ("y ~ 1 | x + w ~ z1 + z2", {}, "one endogenous regressor from x, w"),
        ("y ~ 0 + w | x ~ z1", {}, "intercept"),
        ("y ~ w | x ~ twice", {}, "fit x exactly"),
        (FORMULA, {"priors": {"z1": (0, 1)}}, "no term 'z1'"),
        (FORMULA, {"priors": {"x": (0, -1)}}, "positive sd"),
        (FORMULA, {"first_stage_priors": {"z1": 1}}, "positive sd"),
        (FORMULA, {"eta": 0}, "eta must be"),
    ],
)
def test_refusals_name_the_cause(formula, options, message):
    with pytest.raises(ValueError, match=message):
        cl.bayes.iv(formula, simulate().eval("twice = 2 * x"), **options)


def test_rows_left_out_are_reported():
    data = simulate()
    data.loc[3, "z2"] = np.nan
    with pytest.warns(UserWarning, match=r"1 \(missing z2\)"):
        cl.bayes.iv(FORMULA, data)


def far_peak_by_quadrature(data, valley):
    """P(effect > valley), from the likelihood with the intercepts and first stage integrated out.

    The errors' covariance is held at its best value for each effect, which is close at n = 500.
    """
    b = np.linspace(-12, 12, 4801)
    gaps = (data.y - data.y.mean()).to_numpy() - np.outer(b, data.x - data.x.mean())
    z = (data.z - data.z.mean()).to_numpy()
    total = (gaps**2).mean(axis=1)
    left = total - (gaps @ z) ** 2 / (z @ z) / len(z)
    log_density = len(z) / 2 * np.log(left / total) - 2.5 * np.log(left)
    log_density += stats.norm.logpdf(b, 0, 2.5 * data.y.std() / data.x.std())
    density = np.exp(log_density) / (1 + left / data.y.var())
    return density[b > valley].sum() / density.sum()


@pytest.mark.parametrize(
    ("n", "strength", "endogeneity", "seed"), [(2000, 0.08, 0.95, 2), (500, 0.07, 0.99, 4)]
)
def test_no_chain_is_trapped_in_a_second_peak(n, strength, endogeneity, seed):
    """The first posterior's far peak holds almost nothing, and the second's holds most."""
    data = cl.simulate_iv(n, seed=seed, strength=strength, endogeneity=endogeneity)
    fit = cl.bayes.sample(cl.bayes.iv("y ~ 1 | x ~ z", data), seed=1, chains=16, draws=500)
    far = (fit["posterior"]["beta"].sel(term="x") > 2).mean("draw")
    assert_allclose(far, far_peak_by_quadrature(data, valley=2), atol=0.12)


def test_a_prior_that_overrules_the_first_stage_still_converges():
    data = simulate(500, strength=0)
    model = cl.bayes.iv(FORMULA, data, first_stage_priors={"z1": (0.5, 0.01)})
    assert cl.bayes.convergence(cl.bayes.sample(model, seed=1))["divergences"] == 0
