"""Grades out: into the LMS's own sheet, or as a plain CSV."""
