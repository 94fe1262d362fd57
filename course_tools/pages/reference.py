"""Write the library's reference page from its docstrings."""

import inspect
import re
from annotationlib import Format
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from sphinx.application import Sphinx

import course_lib

PAGE = "appendices/library"
EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)


def append_docstrings(app: Sphinx, page_name: str, source: list[str]) -> None:
    if page_name == PAGE:
        source[0] += "\n".join(_describe_module(course_lib, "cl"))


def _describe_module(module: ModuleType, prefix: str) -> Iterator[str]:
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from _describe_module(value, f"{prefix}.{name}")
        elif callable(value):
            yield f"\n## {prefix}.{name}\n"
            yield _describe(value, f"{prefix}.{name}")
            if inspect.isclass(value):
                yield from _describe_members(value)


def _describe_members(owner: type) -> Iterator[str]:
    for name, member in vars(owner).items():
        if not name.startswith("_") and (callable(member) or hasattr(member, "__get__")):
            yield _describe(member, f"{owner.__name__}.{name}")


def _describe(value: Any, name: str) -> str:
    """Give the call without its annotations, then the docstring with its examples as code."""
    is_error = inspect.isclass(value) and issubclass(value, Exception)
    if callable(value) and not is_error:
        signature = inspect.signature(value, annotation_format=Format.STRING)
        plain = [
            parameter.replace(annotation=parameter.empty)
            for parameter in signature.parameters.values()
            if parameter.name != "self"
        ]
        name += str(inspect.Signature(plain))
    text = EXAMPLE.sub(lambda example: f"```pycon\n{example[0]}\n```", inspect.getdoc(value) or "")
    return f"```{{code-block}} python\n:class: course-signature\n{name}\n```\n\n{text}\n"
