"""Marking of written answers: the rubric, the marking queue, and what comes back from markers."""
