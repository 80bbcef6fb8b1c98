"""Score a submission, and say what a person has to look at."""
