"""Build what students are given, from a course's own lessons and exercises."""
