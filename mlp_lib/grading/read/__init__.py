"""Read a submission: find its notebook, and line it up with the lesson. Nothing runs here."""
