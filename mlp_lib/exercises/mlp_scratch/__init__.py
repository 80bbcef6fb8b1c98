"""The exercises of lesson 02: the pieces of a multilayer perceptron and of its training."""

LESSON = "02-mlp-scratch"
