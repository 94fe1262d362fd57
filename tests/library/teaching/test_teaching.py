import matplotlib.pyplot as plt
import pytest

import course_lib as cl
from course_tools.quotes import check_quote


def draw(height):
    figure, ax = plt.subplots(figsize=(1, 1))
    ax.bar([0], [height])
    return figure


def test_slider_has_a_frame_for_each_value_and_escapes_its_text():
    html = cl.slider(draw, [1, 2, 3], label="a < b", caption="<script>", alt='"', start=1).html
    assert html.count("<img") == 3 and html.count('display:block"') == 1
    assert "<script>" not in html and "a &lt; b" in html


def test_slider_refuses_too_many_frames():
    with pytest.raises(ValueError, match="2 to 41 values"):
        cl.slider(draw, range(100), label="", caption="", alt="")


@pytest.mark.parametrize("options", [{"a": "No. Wrong."}, {"a": "Yes. Right.", "b": "Perhaps."}])
def test_self_check_needs_a_right_answer_and_a_verdict_on_each(options):
    with pytest.raises(ValueError):
        cl.self_check("Which?", options)


def test_dag_names_a_misspelt_node():
    with pytest.raises(ValueError, match="no node 'Wgae'. Choose from: School, Wage"):
        cl.dag({"School": (0, 0), "Wage": (1, 0)}, [("School", "Wgae")])


@pytest.mark.parametrize(
    ("value", "spec", "text", "within"),
    [(0.056, ".2f", "0.05", None), (-0.5, ".1f", "0.5", 0.1), (0.52, ".0%", "48%", 0.03)],
)
def test_a_quote_that_disagrees_fails(value, spec, text, within):
    with pytest.raises(AssertionError, match="The prose says"):
        check_quote(value, spec, text, within)
