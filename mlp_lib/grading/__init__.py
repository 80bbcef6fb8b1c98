"""Inside nbgrader: read a submission, confine it, score it."""
