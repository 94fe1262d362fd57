"""Link each chapter's first use of a term to the glossary.

Doing it here keeps the chapters free of roles that only the built book could resolve.
"""

import re

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

PLAIN_TEXT = (nodes.paragraph, nodes.strong, nodes.emphasis)


def link_first_uses(app: Sphinx, page: nodes.document, page_name: str) -> None:
    if not page_name.startswith("chapters/"):
        return
    entries = app.env.get_domain("std").get_objects()
    places = {term: (doc, anchor) for term, _, kind, doc, anchor, _ in entries if kind == "term"}
    if not places:
        return
    terms = sorted(places, key=len, reverse=True)  # of two that start together, the longer wins
    any_term = re.compile(rf"(?<![\w-])(?:{'|'.join(map(_pattern, terms))})s?(?![\w-])")
    for text in [text for text in page.findall(nodes.Text) if _may_hold_a_link(text)]:
        pieces: list[nodes.Node] = []
        prose, done = str(text), 0
        for match in any_term.finditer(prose):
            assert match.lastindex
            if place := places.pop(terms[match.lastindex - 1], None):
                link = make_refnode(app.builder, page_name, *place, nodes.Text(match[0]))
                link["classes"].append("course-term")
                pieces += [nodes.Text(prose[done : match.start()]), link]
                done = match.end()
        if pieces:
            text.parent.replace(text, [*pieces, nodes.Text(prose[done:])])


def _may_hold_a_link(text: nodes.Text) -> bool:
    """Is this running prose, and not code, maths, a heading or part of another link?"""
    parent = text.parent
    while isinstance(parent, PLAIN_TEXT):
        if isinstance(parent, nodes.paragraph):
            return True
        parent = parent.parent
    return False


def _pattern(term: str) -> str:
    words = r"\s+".join(map(re.escape, term.split()))
    return f"((?i:{words}))" if term.islower() else f"({words})"  # so that ATE is not "ate"
