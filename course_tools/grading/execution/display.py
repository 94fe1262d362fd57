"""Keep the figures and formulas that a notebook would have shown."""

import base64
import io
import sys
from typing import Any

from IPython.core.display import Image, TextDisplayObject

from course_tools.grading.sandbox.limits import FIGURES

shown: list[str] = []  # the PNGs of the cell that is running, in base 64


def keep(png: bytes) -> None:
    shown.append(base64.b64encode(png).decode())


def show(figure: Any) -> None:
    """Keep a Matplotlib figure and close it, as Jupyter does, so that the next plot starts anew."""
    if len(shown) < FIGURES:
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=80, bbox_inches="tight")
        keep(image.getvalue())
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close(figure)


def show_open_figures() -> None:
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        for number in pyplot.get_fignums():
            show(pyplot.figure(number))


def take_figures() -> list[str]:
    show_open_figures()
    figures, shown[:] = shown[:FIGURES], []
    return figures


def teach(formatter: Any) -> None:
    """Tell IPython's plain-text formatter what to do with objects that are meant to be seen."""
    formatter.for_type(TextDisplayObject, lambda text, printer, _: printer.text(str(text.data)))
    formatter.for_type(Image, lambda image, *_: keep(image.data))
    formatter.for_type_by_name("matplotlib.figure", "Figure", lambda figure, *_: show(figure))
