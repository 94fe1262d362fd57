"""Write the library's reference page from its docstrings."""

import doctest
import inspect
import re
from annotationlib import Format
from collections.abc import Iterator
from dataclasses import is_dataclass
from textwrap import indent
from types import ModuleType
from typing import Any

from sphinx.application import Sphinx

import course_lib

PAGE = "appendices/library"
EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)


def append_docstrings(app: Sphinx, page_name: str, source: list[str]) -> None:
    if page_name == PAGE:
        source[0] += reference()


def reference() -> str:
    """Every public name, as Markdown: the functions, and then the classes."""
    names = dict(_public_names(course_lib, "cl"))
    parts = []
    for heading, is_class in [("Functions", False), ("Classes", True)]:
        parts.append(f"\n## {heading}\n")
        for name, value in names.items():
            if inspect.isclass(value) == is_class:
                parts += [f"\n### {name}\n", _describe(value, name)]
                parts += _describe_members(value) if is_class else []
    return "\n".join(parts)


def _public_names(module: ModuleType, prefix: str) -> Iterator[tuple[str, Any]]:
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from _public_names(value, f"{prefix}.{name}")
        elif callable(value):
            yield f"{prefix}.{name}", value


def _describe_members(owner: type) -> Iterator[str]:
    for name, member in vars(owner).items():
        if not name.startswith("_") and (callable(member) or isinstance(member, property)):
            yield _describe(member, f"{owner.__name__}.{name}")


def _describe(value: Any, name: str) -> str:
    """Give the call without its annotations, then the docstring with its examples as code."""
    # Nobody calls a result's class, or an error's.
    is_returned = is_dataclass(value) or (inspect.isclass(value) and issubclass(value, Exception))
    if callable(value) and not is_returned:
        signature = inspect.signature(value, annotation_format=Format.STRING)
        plain = [
            parameter.replace(annotation=parameter.empty)
            for parameter in signature.parameters.values()
            if parameter.name != "self"
        ]
        name += str(inspect.Signature(plain))
    text = EXAMPLE.sub(_as_script, inspect.getdoc(value) or "")
    return f"```{{code-block}} python\n:class: course-signature\n{name}\n```\n\n{text}\n"


def _as_script(session: re.Match[str]) -> str:
    """Drop the prompts and make the output a comment, so that an example can be pasted whole."""
    steps = doctest.DocTestParser().get_examples(session[0])
    return "```python\n" + "".join(step.source + indent(step.want, "# ") for step in steps) + "```"
