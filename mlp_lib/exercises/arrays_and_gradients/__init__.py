LESSON = "01-arrays-and-gradients"
