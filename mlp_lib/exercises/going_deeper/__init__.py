LESSON = "05-going-deeper"
