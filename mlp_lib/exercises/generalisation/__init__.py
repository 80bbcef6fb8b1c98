"""The exercises of lesson 06, on regularisation and early stopping, and the capstone `fit`."""

LESSON = "06-generalisation"
