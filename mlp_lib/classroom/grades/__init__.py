"""From the record to each final grade, and from there to the gradebook and the LMS."""
