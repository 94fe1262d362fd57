"""Run an author's cells one at a time, treating any error or warning as a failure."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode

from course_tools.errors import CourseError

KERNELSPEC = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*m")


@dataclass
class Kernel:
    client: NotebookClient
    name: str

    def run(self, cell: NotebookNode, *, numbered: bool = True) -> NotebookNode:
        """Execute a code cell, storing its outputs in it."""
        self.client.nb.cells = [cell]
        try:
            self.client.execute_cell(cell, 0, store_history=numbered)
        except CellExecutionError as error:
            raise CourseError(f"{self.name}: {COLOUR_CODES.sub('', str(error))}") from None
        for output in cell.outputs:
            if output.get("name") == "stderr":
                raise CourseError(
                    f"{self.name}: readers would see this warning or log:\n{output.text}\n"
                    f"It comes from the cell:\n{cell.source}"
                )
        return cell

    def quote(self, expression: str, spec: str) -> str:
        """Evaluate an expression, and format it for the prose."""
        quote = "__import__('course_tools.quotes', fromlist=['quote']).quote"
        probe = nbformat.v4.new_code_cell(f"print({quote}({expression}, {spec!r}), end='')")
        return "".join(output.text for output in self.run(probe, numbered=False).outputs)


@contextmanager
def running(notebook: Path) -> Iterator[Kernel]:
    """Start a kernel in the notebook's folder, as JupyterLab and nbval do."""
    client = NotebookClient(
        nbformat.v4.new_notebook(metadata=KERNELSPEC),
        resources={"metadata": {"path": str(notebook.parent)}},
        record_timing=False,
        coalesce_streams=True,
        extra_arguments=["--log-level=ERROR"],
    )
    with client.setup_kernel():
        yield Kernel(client, notebook.name)
