"""Pages for people: marking, feedback, and the reports on a lesson and on the term."""
