"""mlp-course.db: the facts that nbgrader's gradebook has no place for."""
