LESSON = "02-mlp-scratch"
