"""`course forget`: take an assignment, or some students' work on it, out of the grades."""

import shutil
import tempfile
from pathlib import Path

from course_tools.errors import CourseError
from course_tools.grading.reports.publish import publish
from course_tools.grading.store import gradebook
from course_tools.grading.store.folder import Folder


def forget(folder: Folder, name: str, students: list[str]) -> None:
    folder.require_graded(name)
    with folder.locked(), gradebook.open_gradebook(folder.root) as book:
        everyone = [record.student for record in folder.records(name)]
        if unknown := set(students) - set(everyone):
            raise CourseError(f"{name} has no student {unknown.pop()!r}. See grades.csv.")
        # Nothing is deleted, since marks cannot be made again.
        (folder.root / "forgotten").mkdir(exist_ok=True)
        aside = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=folder.root / "forgotten"))
        shutil.copy(folder.root / "gradebook.db", aside)
        paths = (
            []
            if students
            else [folder.settings_path(name), folder.solution(name), folder.report(name)]
        )
        scored = gradebook.works(book, name)
        for student in dict.fromkeys(students or everyone):
            if student in scored:
                book.remove_submission(name, student)
            own = [folder.submitted, folder.autograded, folder.feedback]
            paths += [folder.record_path(student, name), *(at(student, name).parent for at in own)]
        for path in filter(Path.exists, paths):
            (target := aside / path.relative_to(folder.root)).parent.mkdir(
                parents=True, exist_ok=True
            )
            path.rename(target)
        if not students:
            book.update_or_create_assignment(name, duedate=None)
        publish(folder, book)
    print(f"Took it out of the grades. Its files, and the gradebook as it was, are in {aside}.")
