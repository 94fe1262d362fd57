"""Penalties for late work, through nbgrader's plug-in for them."""

import math

from nbgrader.plugins import LateSubmissionPlugin
from nbgrader.preprocessors import AssignLatePenalties
from traitlets import Float
from traitlets.config import Config, PyFileConfigLoader

from course_tools.grading.store.folder import Folder, Settings

DAY = 24 * 60 * 60


class PercentPerDay(LateSubmissionPlugin):
    percent = Float(0, help="Percentage of the score lost for each day begun").tag(config=True)

    def late_submission_penalty(
        self, student_id: str, score: float, total_seconds_late: float
    ) -> float:
        return score * self.percent / 100 * math.ceil(total_seconds_late / DAY)


def late_plugin(folder: Folder, settings: Settings) -> LateSubmissionPlugin:
    """Return the plug-in for --late-penalty, or else the one that nbgrader_config.py chooses."""
    if settings.late_percent:
        return PercentPerDay(percent=settings.late_percent)
    path = folder.course / "nbgrader_config.py"
    config = PyFileConfigLoader(str(path)).load_config() if path.exists() else Config()
    return AssignLatePenalties(config=config).plugin_class(config=config)
