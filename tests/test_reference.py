"""The book's account of the library: complete, and with examples that run when pasted."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import course_lib as cl
from course_tools.pages.reference import reference

PAGES = sorted(Path(__file__).parent.parent.glob("appendices/library/*.md"))
TEXTS = {"reference": reference()} | {page.stem: page.read_text() for page in PAGES}
EXAMPLES = {
    f"{name}-{number}": code
    for name, text in TEXTS.items()
    for number, code in enumerate(re.findall(r"^```python\n(.*?)^```", text, re.M | re.S))
}


def test_every_result_class_is_described():
    for result in [cl.Estimate, *cl.Estimate.__subclasses__(), cl.Jackknife]:
        assert f"### cl.{result.__name__}\n" in TEXTS["reference"]
    for member in ["Estimate.conf_int(", "EventStudy.bands(", "IVEstimate.anderson_rubin("]:
        assert member in TEXTS["reference"]
    assert ">>>" not in TEXTS["reference"] and len(EXAMPLES) > 40


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs_in_an_empty_notebook(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(EXAMPLES[name], {"__name__": "__main__"})
    plt.close("all")
