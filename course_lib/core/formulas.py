"""Read the text of a formula: its parts, its terms, and the names that they use."""

import ast
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from formulaic import Formula
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import ASTNode, Factor, Term

# Inside backticks, quotation marks or a function's brackets, ~ and | do not split a formula.
QUOTED = re.compile(r"""`[^`]*`|'[^']*'|"[^"]*\"""")
IN_BACKTICKS = re.compile(r"`([^`]+)`")


def split(formula: str, at: str) -> list[str]:
    """Cut a formula at each ~, or each |, that is not inside a term.

    >>> split("y ~ I((a > 0) | (b > 0)) | x ~ z", at="|")
    ['y ~ I((a > 0) | (b > 0)) ', ' x ~ z']
    """
    blanked = QUOTED.sub(lambda quoted: "_" * len(quoted[0]), formula)
    cuts, depth = [-1], 0
    for place, character in enumerate(blanked):
        depth += (character in "([{") - (character in ")]}")
        if character == at and depth == 0:
            cuts.append(place)
    return [formula[start + 1 : end] for start, end in pairwise([*cuts, len(formula)])]


@lru_cache
def parse(part: str) -> Sequence[Term]:
    """List the terms on one side of a formula. The intercept is the term 1."""
    try:
        terms = Formula(part)
        tree = DefaultFormulaParser().get_ast(part)
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(
            f"Cannot read {part.strip()!r} as part of a formula: {str(error).splitlines()[0]} "
            "Put a column name that has spaces in `backticks`."
        ) from None
    _refuse_powers(tree)
    return tuple(terms)


def names_in(terms: Sequence[Term]) -> set[str]:
    """Name the columns, or the caller's own variables, whose values these terms read.

    >>> sorted(names_in(parse("first.treat + C(g) + np.log(Q('x')) + center(`class size`)")))
    ['class size', 'first.treat', 'g', 'np', 'x']
    """
    return {name for term in terms for factor in term.factors for name in _names_in(factor)}


def _names_in(factor: Factor) -> set[str]:
    if factor.eval_method == Factor.EvalMethod.LOOKUP:
        return {factor.expr}
    if factor.eval_method == Factor.EvalMethod.LITERAL:
        return set()
    # The factor is Python code. formulaic's own list misses what is inside center() and the like.
    names, functions = set(), []
    for node in ast.walk(ast.parse(IN_BACKTICKS.sub(lambda name: f"Q({name[1]!r})", factor.expr))):
        match node:
            case ast.Call(func=ast.Name(id="Q"), args=[ast.Constant(value=str(name))]):
                names.add(name)
                functions.append(node.func)
            case ast.Call():
                functions.append(node.func)
            case ast.Name() if node not in functions:
                names.add(node.id)
    return names


def _refuse_powers(node: object) -> None:
    """Refuse x^2, x**2, x*x and x:x. A formula reads each as plain x, and the square vanishes."""
    if not isinstance(node, ASTNode):
        return
    if node.operator.symbol in ("^", "**", "*", ":"):
        left, right = (list(side.to_terms()) for side in node.args)
        is_power = node.operator.symbol in ("^", "**")
        if len(left) == 1 and (is_power or left == right):
            raise ValueError(
                f"In a formula, {left[0]}{node.operator.symbol}{right[0]} means just {left[0]}. "
                f"For a power, write I({left[0]}**{right[0] if is_power else 2})."
            )
    for side in node.args:
        _refuse_powers(side)
