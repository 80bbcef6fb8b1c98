"""From a snapshot to each student's grade. Everything here is a pure function."""
