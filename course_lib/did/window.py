"""Which event times to report, and which cohorts to average at them."""

from dataclasses import dataclass

import numpy as np

from course_lib.core.checks import list_some
from course_lib.did.comparisons import Comparisons
from course_lib.did.panel import Panel


@dataclass(frozen=True)
class Window:
    """`ends` are the first and last event times to report, or None for them all."""

    ends: tuple[float, float] | None
    same_cohorts: bool

    def __post_init__(self) -> None:
        if self.ends is not None:
            ends = np.asarray(self.ends)
            if ends.shape != (2,) or ends.dtype.kind not in "iuf" or not ends[0] <= ends[1]:
                raise ValueError(
                    f"Give the window as (first, last), such as (-3, 3), not {self.ends}."
                )

    def holds(self, event_times: np.ndarray) -> np.ndarray:
        first, last = (-np.inf, np.inf) if self.ends is None else self.ends
        return (first <= event_times) & (event_times <= last)

    def cells(self, panel: Panel, effects: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Mark the cohorts x periods cells to report, and say what that leaves out."""
        shown = self.holds(panel.event_times)
        known = shown & ~np.isnan(effects)
        if not known.any():
            times = panel.event_times[~np.isnan(effects)]
            raise ValueError(
                f"The window {self.ends} holds no estimate. They run from {times.min():g} to "
                f"{times.max():g}."
            )
        remarks = [] if self.ends is None else ["The overall effect is not limited to the window."]
        if self.same_cohorts:
            complete = known.sum(axis=1) == len(np.unique(panel.event_times[known]))
            if not complete.any():
                raise ValueError("No cohort is seen at every event time. Give a narrower window=.")
            shown &= complete[:, None]
            names = np.array(panel.cohort_names)[complete].tolist()
            remarks.append(f"Every event time averages the same cohorts: {list_some(names)}.")
        return shown, remarks

    def reference(self, comparisons: Comparisons) -> float | None:
        """The event time that is zero by construction, if the window holds it and it is unique."""
        bases = np.unique(comparisons.panel.event_times[comparisons.is_base])
        return bases[0] if len(bases) == 1 and self.holds(bases)[0] else None
