"""The student's commands: start, check and doctor."""
