import course_lib as cl
from benchmarks.event_study_coverage import study


def test_repairs_are_unbiased_and_cover_where_twfe_fails():
    table = study(missing=0.3, reps=2000)
    twfe, repairs = table.loc["twfe"], table.drop(index="twfe")
    assert twfe["bias"] < -10 * twfe["mc_error"] and len(repairs) == 5
    assert (repairs["bias"].abs() < 3 * repairs["mc_error"]).all(), table
    assert repairs["coverage"].between(0.93, 0.97).all(), table
    assert (repairs["pretrend_size"] < 0.06).all(), table  # the test errs on the safe side


def test_the_pretrend_test_keeps_its_size_with_few_clusters():
    def p_value(seed):
        data = cl.simulate_staggered(120, never_share=0.2, seed=seed)
        panel = cl.Panel(data, "y", "unit", "year", cohort="cohort")
        return cl.event_study(panel, "sun_abraham", cluster="state").diagnostics["pretrend_p"]

    assert sum(p_value(seed) > 0.05 for seed in range(200)) >= 184


def test_every_pretrend_test_detects_diverging_trends():
    data = cl.simulate_staggered(never_share=0.2, trend_gap=0.05)
    panel = cl.Panel(data, "y", "unit", "year", cohort="cohort")
    for method in ["twfe", "etwfe", "sun_abraham", "callaway_santanna", "imputation", "lpdid"]:
        assert cl.event_study(panel, method).diagnostics["pretrend_p"] < 1e-6
