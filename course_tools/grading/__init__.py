"""Checking and grading notebooks.

A submission passes through `intake`, `notebook`, `execution` (in the `sandbox`), `store`,
`marking` and `reports`. The modules beside them are the commands, the `grader` that drives one
assignment through those stages, and the `plugins` that send nbgrader's commands the same way.
"""
