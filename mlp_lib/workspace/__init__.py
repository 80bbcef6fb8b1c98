"""What a student runs outside a lesson: start, check, doctor, and the index's progress."""
