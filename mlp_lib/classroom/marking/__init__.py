"""Marking of written answers: the rubric, the pile, and what comes back from markers."""
