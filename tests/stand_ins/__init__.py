"""Local servers that answer as Moodle's and Canvas's web APIs do, with their traps."""
