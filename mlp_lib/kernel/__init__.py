"""What each Jupyter kernel loads: short errors, and a note on where a run stopped."""
