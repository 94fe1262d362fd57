"""`course grade`: file a download, run what has changed, and write the results."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from nbgrader import api

from course_tools.errors import CourseError
from course_tools.grading.grader import Grader
from course_tools.grading.intake import lms
from course_tools.grading.intake.choosing import require_this_assignment
from course_tools.grading.intake.downloads import open_download
from course_tools.grading.intake.filing import take_in
from course_tools.grading.intake.groups import credit_members
from course_tools.grading.intake.sheets import Entry, read_sheet
from course_tools.grading.reports.publish import publish
from course_tools.grading.sandbox import confine
from course_tools.grading.store import gradebook
from course_tools.grading.store.folder import Folder
from course_tools.grading.store.versions import choose_version


@dataclass(frozen=True)
class Options:
    """Those left as None keep their values from the assignment's last run."""

    roster: Path | None = None
    jobs: int | None = None
    unconfined: bool = False
    seconds: float | None = None
    due: datetime | None = None
    late_percent: float | None = None
    as_of: str | None = None
    accept_changes: bool = False
    rerun: bool = False


def grade(folder: Folder, name: str, submissions: Path, options: Options) -> None:
    version = choose_version(folder, name, options.as_of)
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
        require_this_assignment(name, version.assignment, who)
        who = credit_members(who, roster.entries if roster else last_roster(folder, name), name)
        if ignored:
            print(f"Ignored, as nobody's notebook: {', '.join(ignored[:10])}")
        with folder.locked():
            folder.write_config()
            with gradebook.open_gradebook(folder.root) as book:
                require_deadline(folder, book, name, options)
                grader = Grader(folder, book, name, version, accept=options.accept_changes)
                configure(grader, options)
                take_in(folder, name, version.assignment, who, roster)
                ran = grader.catch_up(options.jobs, grader.everyone() if options.rerun else ())
                results = publish(folder, book, name)[name]
    counts = ", ".join(f"{count} {status}" for status, count in sorted(results.statuses.items()))
    print(f"{name}: {counts}. Ran {ran} new or changed.")
    if held := sum(result.record.held_score is not None for result in results.rows):
        print(f"{held} would now score less for the same work. --accept-changes lowers them.")
    if version.is_pinned:
        print("Graded on the version that --as-of chose. --as-of current returns to solutions/.")
    print(f"Grades:   {folder.root / 'grades.csv'}")
    print(f"Report:   {folder.report(name)}")
    print(f"Feedback: {folder.root / 'feedback'}")


def last_roster(folder: Folder, name: str) -> list[Entry]:
    listed = [record for record in folder.records(name) if record.on_roster]
    return [Entry(each.student, each.ids, each.names, [], each.group) for each in listed]


def require_deadline(folder: Folder, book: api.Gradebook, name: str, options: Options) -> None:
    percent = (
        folder.settings(name).late_percent if options.late_percent is None else options.late_percent
    )
    if percent and not (options.due or gradebook.due_date(book, name)):
        raise CourseError("A late penalty needs a deadline. Pass --due as well.")


def configure(grader: Grader, options: Options) -> None:
    settings, book = grader.settings, grader.book
    settings.confined = not options.unconfined
    settings.seconds = options.seconds or settings.seconds
    if options.late_percent is not None:
        settings.late_percent = options.late_percent
    if options.rerun:
        settings.solution_fingerprint = ""
    if options.due:
        book.update_or_create_assignment(grader.name, duedate=options.due)
    grader.save_settings(finished=False)
