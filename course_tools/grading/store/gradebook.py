"""Use nbgrader's gradebook through its own model, with one transaction for each submission.

Its preprocessors commit once for each cell, which costs more than running the tests.
"""

import json
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import Any

from nbgrader import api
from sqlalchemy import create_engine, text
from sqlalchemy.exc import DatabaseError
from sqlalchemy.orm import contains_eager

from course_tools.errors import CourseError
from course_tools.files import replacing
from course_tools.grading.execution.runner import Outcome
from course_tools.grading.internals import gradebook_migrations
from course_tools.grading.notebook.assignment import Assignment, Cell
from course_tools.grading.notebook.rebuild import is_blank


def open_gradebook(root: Path) -> api.Gradebook:
    path = root / "gradebook.db"
    if not path.exists():
        with replacing(path) as draft:
            create_gradebook(draft)
    try:
        return api.Gradebook(f"sqlite:///{path}")
    except DatabaseError as error:
        raise CourseError(f"{path} cannot be opened: {error.orig}.") from None


def create_gradebook(path: Path) -> None:
    """nbgrader would need `alembic` on the PATH, and if killed would leave half a database."""
    from alembic.runtime.migration import MigrationContext  # slow, and needed only once
    from alembic.script import ScriptDirectory

    engine = create_engine(f"sqlite:///{path}")
    with engine.begin() as connection:
        api.Base.metadata.create_all(connection)
        MigrationContext.configure(connection).stamp(
            ScriptDirectory(gradebook_migrations()), "head"
        )
        for table in ("grade", "comment"):  # or each look-up would read the whole class
            connection.execute(text(f"CREATE INDEX {table}_owner ON {table} (notebook_id)"))
        connection.execute(text("CREATE INDEX work_owner ON submitted_notebook (assignment_id)"))
    engine.dispose()


def register(book: api.Gradebook, name: str, assignment: Assignment) -> None:
    """Bring the assignment's cells up to date. Unlike nbgrader, allow tests to come and go."""
    book.update_or_create_assignment(name)
    notebook = book.update_or_create_notebook(
        name, name, kernelspec=json.dumps({"name": "python3"})
    )
    labelled = [cell for cell in assignment.cells if cell.id]
    graded = [cell for cell in labelled if cell.is_graded]
    with book.db.no_autoflush:
        sync_cells(book, notebook, api.GradeCell, graded, api.Grade)
        answers = assignment.of_kind("answer", "written")
        sync_cells(book, notebook, api.SolutionCell, answers, api.Comment)
        sync_cells(book, notebook, api.SourceCell, labelled)
    book.db.commit()


def sync_cells(
    book: api.Gradebook, notebook: api.Notebook, model: Any, cells: list[Cell], entries: Any = None
) -> None:
    """Make one table list these cells. Each submission has one of `entries` for each."""
    old = {row.name: row for row in book.db.query(model).filter_by(notebook=notebook)}
    for cell in cells:
        row = old.pop(cell.id, None)
        if row is None:
            book.db.add(row := model(name=cell.id, notebook=notebook))
            if entries:
                book.db.add_all(entries(cell=row, notebook=work) for work in notebook.submissions)
        elif entries is api.Grade and row.max_score != cell.points:
            rescale_marks(book, row, cell.points)
        # Each table stores only some of these.
        row.cell_type = "code" if cell.kind in ("given", "answer", "test") else "markdown"
        row.max_score, row.source = cell.points, cell.source
        row.locked = cell.kind not in ("answer", "written")
    for row in old.values():
        for entry in book.db.query(entries).filter_by(cell_id=row.id).all() if entries else []:
            by_hand = entry.manual_score if entries is api.Grade else entry.manual_comment
            if by_hand not in (None, ""):
                raise CourseError(
                    f"The cell {row.name} has left {notebook.name}, but has your marks or "
                    "comments. Put it back, or clear them with `course mark`."
                )
            book.db.delete(entry)
        book.db.delete(row)


def rescale_marks(book: api.Gradebook, cell: api.GradeCell, points: float) -> None:
    """Keep full marks full. To or from no points there is no scale, so ask for a look."""
    for grade in book.db.query(api.Grade).filter_by(cell_id=cell.id):
        if grade.manual_score is not None and points and cell.max_score:
            grade.manual_score *= points / cell.max_score
        elif grade.manual_score is not None:
            grade.needs_manual_grade = True


def sources(book: api.Gradebook, name: str) -> dict[str, str]:
    """Return the text of the assignment's cells as they were last graded, by grade id."""
    query = book.db.query(api.SourceCell).join(api.Notebook).filter(api.Notebook.name == name)
    return {cell.name: cell.source for cell in query}


def due_date(book: api.Gradebook, name: str) -> datetime | None:
    return book.db.query(api.Assignment.duedate).filter_by(name=name).scalar()


def works(book: api.Gradebook, name: str, *conditions: Any) -> dict[str, api.SubmittedNotebook]:
    """Return an assignment's submissions, by student."""
    query = book.db.query(api.SubmittedNotebook).join(api.SubmittedAssignment).join(api.Assignment)
    query = query.filter(api.Assignment.name == name, *conditions)
    found = query.options(contains_eager(api.SubmittedNotebook.assignment))
    return {work.assignment.student_id: work for work in found}


def read_entries(book: api.Gradebook, name: str, *columns: Any) -> dict[str, dict[str, Any]]:
    """Return these columns of a whole class's grades or comments, by submission and grade id."""
    model = columns[0].class_
    query = book.db.query(model.notebook_id, api.BaseCell.name, *columns).select_from(model)
    query = query.join(api.BaseCell).join(api.Notebook).filter(api.Notebook.name == name)
    entries: dict[str, dict[str, Any]] = defaultdict(dict)
    for row in query:
        entries[row.notebook_id][row.name] = row
    return entries


def by_cell[Row](
    book: api.Gradebook, model: type[Row], work: api.SubmittedNotebook
) -> dict[str, Row]:
    """Return a submission's grades or comments, by grade id."""
    query = (
        book.db.query(api.BaseCell.name, model).select_from(model).filter_by(notebook_id=work.id)
    )
    return dict(query.join(api.BaseCell).all())


def auto_score(book: api.Gradebook, name: str, student: str) -> float:
    work = works(book, name, api.SubmittedAssignment.student_id == student).get(student)
    grades = by_cell(book, api.Grade, work).values() if work else []
    return sum(grade.auto_score or 0 for grade in grades)


def save_scores(
    book: api.Gradebook,
    name: str,
    student: str,
    results: list[tuple[Cell, Outcome]],
    time: datetime | None,
    *,
    resubmitted: bool,
) -> None:
    """Set the automatic scores. Marks and comments stay, flagged if they may be out of date."""
    work = works(book, name, api.SubmittedAssignment.student_id == student).get(student)
    if work is None:
        book.update_or_create_student(student)
        with book.db.no_autoflush:
            work = book.add_submission(name, student).notebooks[0]
    work.assignment.timestamp = time
    grades, comments = by_cell(book, api.Grade, work), by_cell(book, api.Comment, work)
    for cell, outcome in results:
        if cell.kind in ("answer", "written"):
            comments[cell.id].auto_comment = "No response." if is_blank(cell) else None
        if not cell.is_graded:
            continue
        score: float | None = outcome.earned(cell)
        if cell.kind != "test":  # an answer that was not found may be elsewhere in the notebook
            score = 0 if is_blank(cell) and cell.found else None
        grade = grades[cell.id]
        if grade.manual_score is None:
            grade.needs_manual_grade = score is None
        elif resubmitted or score != grade.auto_score:
            grade.needs_manual_grade = True
        grade.auto_score = score
    book.db.commit()
