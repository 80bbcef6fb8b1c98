"""The instructor's side, around nbgrader: the course folder, the LMS, grades, feedback, reports.

Start at opening.py, which shows how every command works, and records.py, which defines the terms.
"""
