"""Pages for people: feedback and the report."""
