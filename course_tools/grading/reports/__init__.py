"""Add up the marks, and write grades, feedback, reports and LMS files."""
