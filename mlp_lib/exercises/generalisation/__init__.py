LESSON = "06-generalisation"
