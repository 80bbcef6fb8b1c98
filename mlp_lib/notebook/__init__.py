"""The one model of a notebook, for grading and for updates. It runs no code."""
