"""`course grade`: file a download, run what has changed, and write the results."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from course_tools.errors import CourseError
from course_tools.grading.grader import Grader, load_assignment
from course_tools.grading.intake import lms
from course_tools.grading.intake.downloads import open_download
from course_tools.grading.intake.filing import take_in
from course_tools.grading.intake.sheets import read_sheet
from course_tools.grading.reports.publish import publish
from course_tools.grading.sandbox import confine
from course_tools.grading.store import gradebook
from course_tools.grading.store.folder import Folder


@dataclass(frozen=True)
class Options:
    """Those left as None keep their values from the assignment's last run."""

    roster: Path | None = None
    jobs: int | None = None
    unconfined: bool = False
    seconds: float | None = None
    due: datetime | None = None
    late_percent: float | None = None


def grade(folder: Folder, name: str, submissions: Path, options: Options) -> None:
    assignment = load_assignment(folder.course, name)
    if not options.unconfined:
        confine.require_confinement([folder.course / "solutions", folder.root, submissions])
    if submissions.resolve() == folder.root:
        raise CourseError("The grades cannot share the submissions' folder. Choose another --out.")
    roster = read_sheet(options.roster) if options.roster else None
    with open_download(submissions, skip=folder.root) as files:
        who, ignored = lms.submitters(files, None if submissions.is_dir() else submissions.stem)
        if not any(each.attempts for each in who):
            raise CourseError(
                f"{submissions} holds no submissions. Expected STUDENT.ipynb, STUDENT/ANY.ipynb, "
                "or a download from Canvas, Moodle, Blackboard or Brightspace."
            )
        if ignored:
            print(f"Ignored, as nobody's notebook: {', '.join(ignored[:10])}")
        with folder.locked():
            folder.write_config()
            with gradebook.open_gradebook(folder.root) as book:
                grader = Grader(folder, book, name, assignment)
                configure(grader, options)
                take_in(folder, name, assignment, who, roster)
                ran = grader.catch_up(options.jobs)
                statuses = publish(folder, book, name)[name].statuses
    counts = ", ".join(f"{count} {status}" for status, count in sorted(statuses.items()))
    print(f"{name}: {counts}. Ran {ran} new or changed.")
    print(f"Grades:   {folder.root / 'grades.csv'}")
    print(f"Report:   {folder.report(name)}")
    print(f"Feedback: {folder.root / 'feedback'}")


def configure(grader: Grader, options: Options) -> None:
    settings, book = grader.settings, grader.book
    settings.confined = not options.unconfined
    settings.seconds = options.seconds or settings.seconds
    if options.late_percent is not None:
        settings.late_percent = options.late_percent
    if options.due:
        book.update_or_create_assignment(grader.name, duedate=options.due)
    if settings.late_percent and not book.find_assignment(grader.name).duedate:
        raise CourseError("A late penalty needs a deadline. Pass --due as well.")
    grader.save_settings(finished=False)
