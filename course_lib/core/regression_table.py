"""A table of several regressions, for a paper."""

import copy
import math
from collections.abc import Mapping, Sequence
from typing import Any

import maketables
import pandas as pd

from course_lib.core.checks import as_list, require_choice, require_count
from course_lib.core.estimate import Estimate

STARS = [0.1, 0.05, 0.01]
IN_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
)


def table(
    results: Mapping[str, Any],
    terms: str | Sequence[Any] | None = None,
    *,
    labels: Mapping[Any, str] | None = None,
    digits: int = 3,
    caption: str | None = None,
) -> maketables.MTable:
    """Set results side by side: estimates, standard errors, stars, rows and clusters.

    `results` maps a heading to an `Estimate`, or to a statsmodels or pyfixest fit. Each keeps its
    own standard errors and p-values. `terms` chooses and orders the rows, and `labels` renames
    them. Terms that get the same label share a row, as with {"att": "Effect", "post": "Effect"}.
    An entry whose standard error is too small for so few `digits` gets more.

    The result is a maketables table, which a notebook displays. `make(type="tex")` gives its
    LaTeX, and `save(type="docx", file_name="./table.docx")` writes Word, or "html" or "tex".

    >>> import course_lib as cl
    >>> panel = cl.Panel(cl.load("castle"), "l_homicide", "sid", "year", cohort="effyear")
    >>> fits = {method: cl.event_study(panel, method).att for method in ["twfe", "imputation"]}
    >>> cl.table(fits, labels={"att": "Castle law"}).df["twfe"].tolist()
    ['0.082\\n(0.059)', '550', '50']
    """
    if not isinstance(results, Mapping) or not results:
        raise ValueError('Give the results as a dict, such as {"TWFE": fit}.')
    require_count("digits", digits, least=0)
    fits = {str(heading): _read(result) for heading, result in results.items()}
    known = list(dict.fromkeys(term for numbers, _ in fits.values() for term in numbers.index))
    if all(isinstance(term, int | float) for term in known):
        known.sort()  # event times
    chosen = known if terms is None else as_list(terms)
    for term in chosen:
        require_choice("term", term, known)
    names = {term: str(term).removesuffix(" 00:00:00") for term in chosen}
    rows = {term: str((labels or {}).get(term, name)) for term, name in names.items()}

    columns = {}
    for heading, (numbers, counts) in fits.items():
        own = [term for term in rows if term in numbers.index]
        cells = {rows[term]: _cell(numbers.loc[term], digits) for term in own}
        if len(cells) < len(own):
            raise ValueError(f"Two terms of {heading!r} have the same label. Give each its own.")
        columns[heading] = {("terms", row): cells.get(row, "") for row in rows.values()} | {
            ("counts", name): "" if n is None else f"{int(n):,}" for name, n in counts.items()
        }
    notes = "Standard errors in parentheses. * p < 0.1, ** p < 0.05, *** p < 0.01."
    if jackknifed := [str(h) for h, fit in results.items() if getattr(fit, "jackknife", None)]:
        notes += f" P-values come from a jackknife over clusters for: {', '.join(jackknifed)}."
    if any("†" in cell for column in columns.values() for cell in column.values()):
        notes += " † No valid test exists, as when an estimate rests on a single cluster."
    return _Table(pd.DataFrame(columns), notes=notes, caption=caption, rgroup_display=False)


def _read(result: Any) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return each term's estimate, standard error and p-value, and the counts behind them."""
    if isinstance(result, Estimate):
        numbers = [result.params, result.bse, result.pvalues]
        nobs, clusters = result.nobs, result.n_clusters
    elif hasattr(result, "bse"):  # statsmodels
        numbers, nobs = [result.params, result.bse, result.pvalues], result.nobs
        clusters = getattr(result, "n_groups", None)
    elif hasattr(result, "coef") and hasattr(result, "se"):  # pyfixest
        numbers, nobs = [result.coef(), result.se(), result.pvalue()], result._N
        clusters = getattr(result, "_G", None) if result._is_clustered else None
    else:
        raise TypeError(f"Expected a fitted model, not {type(result).__name__}.")
    if isinstance(clusters, list | tuple):  # several ways of clustering, of which the least counts
        clusters = min(clusters)
    joined = pd.concat(map(pd.Series, numbers), axis=1)
    return joined, {"Observations": nobs, "Clusters": clusters}


def _cell(numbers: pd.Series, digits: int) -> str:
    estimate, se, p = numbers
    if 0 < se < 10**-digits < 1:  # or it would read 0.000*** (0.000)
        digits = 1 - math.floor(math.log10(se))
    marks = "†" if pd.isna(p) else "*" * sum(p < level for level in STARS)
    return f"{estimate:z.{digits}f}{marks}" + ("" if pd.isna(se) else f"\n({se:.{digits}f})")


class _Table(maketables.MTable):
    """maketables passes text to LaTeX as it is, where a name such as ses_mean would be an error."""

    def _output_tex(self, *args: Any, **kwargs: Any) -> str:
        def escape(text: str) -> str:
            return text.translate(IN_LATEX).replace("†", r"\dag{}")

        escaped = copy.copy(self)
        escaped.df = self.df.map(escape).rename(index=escape, columns=escape)
        escaped.notes, escaped.caption = escape(self.notes), self.caption and escape(self.caption)
        return maketables.MTable._output_tex(escaped, *args, **kwargs)
