"""Checking and grading notebooks.

One notebook is read (`notebooks`), matched to its `assignment` (`rebuild`) and run (`runner`).
The student's code (`student_side`) and the tests (`tester`) run in two `processes`, which are
forked from a warm one (`forkserver`), held in (`confine`, `limits`), and exchange `plain` data.

A class arrives as a download (`downloads`, `lms`) and a roster (`sheets`). `intake` files it in the
grading `folder`, and the `grader` puts the scores in nbgrader's `gradebook`. `results` gathers them
to `publish` and `export`. `plugins` sends nbgrader's own commands down the same path.
"""
