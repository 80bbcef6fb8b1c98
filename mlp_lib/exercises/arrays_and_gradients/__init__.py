"""The exercises of lesson 01, on arrays, broadcasting and autograd."""

LESSON = "01-arrays-and-gradients"
