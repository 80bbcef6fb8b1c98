"""The files of Canvas, Moodle, Blackboard and Brightspace: downloads in, grade sheets out."""
