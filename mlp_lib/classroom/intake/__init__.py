"""From what an LMS gives to the record: who is who, and what they handed in."""
