"""The grading folder: the gradebook, the records and the graded notebooks."""
