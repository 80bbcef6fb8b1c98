"""Around nbgrader: the course folder, the LMS, feedback and reports."""
