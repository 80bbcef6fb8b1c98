"""The work that runs beside a student's code, and the time that a submission has for it."""
