"""Work out each student's grade from a snapshot. Nothing here writes. Start at final.py."""
