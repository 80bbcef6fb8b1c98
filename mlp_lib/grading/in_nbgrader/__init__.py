"""All of grading that touches nbgrader: its settings, its folders and its gradebook."""
