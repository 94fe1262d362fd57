import docx
import pandas as pd
import pyfixest as pf
import pytest
import statsmodels.formula.api as smf
from bs4 import BeautifulSoup

import course_lib as cl

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")  # inside pyfixest

CASTLE = cl.load("castle")
PANEL = cl.Panel(CASTLE, "l_homicide", "sid", "year", cohort="effyear")


def test_three_libraries_share_a_row():
    model = smf.ols("l_homicide ~ post + C(sid) + C(year)", CASTLE)
    fits = {
        "Ours": cl.event_study(PANEL, "twfe").att,
        "pyfixest": pf.feols("l_homicide ~ post | sid + year", CASTLE, vcov={"CRV1": "sid"}),
        "statsmodels": model.fit(cov_type="cluster", cov_kwds={"groups": CASTLE.sid}),
        "iid": model.fit(),
        "pyfixest, iid": pf.feols("l_homicide ~ post | sid + year", CASTLE, vcov="iid"),
    }
    shown = cl.table(fits, ["att", "post"], labels={"att": "Law", "post": "Law"}).df
    assert shown.to_numpy().tolist() == [
        ["0.082\n(0.059)", "0.082\n(0.059)", "0.082\n(0.062)", *["0.082**\n(0.032)"] * 2],
        ["550"] * 5,
        ["50", "50", "50", "", ""],
    ]


def test_event_times_line_up_and_a_lone_cluster_gets_no_stars():
    fits = {method: cl.event_study(PANEL, method) for method in ["imputation", "lpdid"]}
    shown = cl.table(fits)
    rows = shown.df.loc["terms"]
    assert rows.index.tolist() == [str(e) for e in range(-9, 6) if e != -1]
    assert rows.loc["-9"].tolist() == ["", "-0.404†\n(0.058)"] and "single cluster" in shown.notes


def test_names_stay_text_in_every_format(tmp_path):
    heading = "<b>R&D</b> 50%"
    shown = cl.table(
        {heading: cl.mundlak("mathach ~ ses", cl.load("hsb"), "school")}, caption="a_b"
    )
    for kind in ["html", "tex", "docx"]:
        shown.save(type=kind, file_name=str(tmp_path / f"table.{kind}"), show=False)

    page = BeautifulSoup((tmp_path / "table.html").read_bytes(), "html.parser")
    assert heading in page.text and "ses_mean" in page.text and not page.select("b")
    latex = (tmp_path / "table.tex").read_text()
    assert all(text in latex for text in [r"ses\_mean", r"R\&D", r"50\%", r"a\_b", "2.191***"])
    cells = [
        cell.text
        for row in docx.Document(tmp_path / "table.docx").tables[0].rows
        for cell in row.cells
    ]
    assert {heading, "ses_mean", "7,185", "160"} <= set(cells)


def test_refusals_name_the_cause():
    fit = cl.mundlak("mathach ~ ses", cl.load("hsb"), "school")
    with pytest.raises(ValueError, match="no term 'age'"):
        cl.table({"a": fit}, "age")
    with pytest.raises(ValueError, match="same label"):
        cl.table({"a": fit}, labels={"ses": "SES", "ses_mean": "SES"})
    with pytest.raises(ValueError, match="as a dict"):
        cl.table([fit])
    with pytest.raises(TypeError, match="not DataFrame"):
        cl.table({"a": fit.tidy()})


def test_small_figures_keep_their_digits_and_dates_have_no_clock():
    castle = cl.load("castle")
    dates = {
        c: pd.to_datetime(castle[c].astype("Int64").astype("string"), format="%Y")
        for c in ["year", "effyear"]
    }
    small = castle.assign(**dates, y=castle["l_homicide"] / 1000)
    fit = cl.event_study(cl.Panel(small, "y", "sid", "year", cohort="effyear")).by_cohort
    entry = cl.table({"a": fit}).df.loc[("terms", "2006-01-01"), "a"]
    assert float(entry.split("(")[1].rstrip(")")) == pytest.approx(fit.bse.iloc[1], rel=0.05)
