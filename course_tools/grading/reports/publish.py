"""Bring grades.csv, the reports and the feedback up to date with the gradebook."""

from nbgrader import api

from course_tools.files import write
from course_tools.grading.intake.sheets import as_cell, to_csv
from course_tools.grading.reports import pages
from course_tools.grading.reports.results import Results, sum_by_question
from course_tools.grading.store.folder import Folder

COLUMNS = "student_id,assignment,status,auto_score,auto_max,manual_score,total,note".split(",")  # noqa: SIM905


def publish(folder: Folder, book: api.Gradebook, graded: str | None = None) -> dict[str, Results]:
    """Return each assignment's results. Feedback is written for the one just `graded`, if any."""
    everything = {name: Results(folder, book, name) for name in folder.assignments()}
    write(folder.root / "grades.csv", grades_table(list(everything.values())))
    for results in everything.values():
        pages.write_report(results)
    if graded:
        write_feedback(everything[graded])
    book.db.commit()  # the late penalties
    return everything


def write_feedback(results: Results) -> None:
    for result in results.rows:
        page = results.folder.feedback(result.record.student, results.name)
        # After a damaged resubmission, the earlier feedback stays as it was.
        is_kept = result.scores and result.record.problem and page.exists()
        if result.status != "missing" and not is_kept:
            write(page, pages.feedback_page(results, result))


def grades_table(everything: list[Results]) -> str:
    questions = list(dict.fromkeys(q for each in everything for q in sum_by_question(each.points)))
    rows = [COLUMNS + [f"{q}_points" if q in COLUMNS else q for q in questions]]
    for results in everything:
        for result in results.rows:
            auto_max = None if result.auto_score is None else results.auto_max
            row = [result.record.student, results.name, result.status, result.auto_score]
            row += [auto_max, result.manual_score, result.total, result.note]
            rows.append([as_cell(cell) for cell in [*row, *map(result.by_question.get, questions)]])
    return to_csv(rows)
