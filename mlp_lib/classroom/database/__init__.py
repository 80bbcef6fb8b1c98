"""Read and write the course's two databases: mlp-course.db and nbgrader's gradebook.

`sync` records what has changed outside, and `snapshot` reads without writing.
"""
