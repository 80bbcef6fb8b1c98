"""Bring a course that an earlier release stored up to today's format."""
