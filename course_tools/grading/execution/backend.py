"""The Matplotlib backend for students' code, in which `plt.show()` keeps the figures."""

from matplotlib.backend_bases import FigureManagerBase
from matplotlib.backends.backend_agg import FigureCanvasAgg

from course_tools.grading.execution import display


class FigureManager(FigureManagerBase):
    @classmethod
    def pyplot_show(cls, *, block: bool | None = None) -> None:
        display.show_open_figures()

    def show(self) -> None:
        """After `figure.show()` the figure is still open, and is kept when its cell ends."""


class FigureCanvas(FigureCanvasAgg):
    manager_class = FigureManager  # type: ignore[assignment]
