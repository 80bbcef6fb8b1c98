"""Moodle's and Canvas's web APIs, behind the interface in api.py."""
