"""Similar submissions: pairs that share something which is rare in the class.

Start at `pairs.find_similar_pairs`. This package takes plain data, and knows nothing of a course.
"""
