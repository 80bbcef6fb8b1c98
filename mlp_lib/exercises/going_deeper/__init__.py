"""The exercises of lesson 05, on initialising and training networks of any depth."""

LESSON = "05-going-deeper"
