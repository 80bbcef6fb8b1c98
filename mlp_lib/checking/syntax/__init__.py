"""What an answer's own text shows, and the small changes that might repair it."""
