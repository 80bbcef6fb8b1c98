"""Read a submission, run it confined, and score it."""
