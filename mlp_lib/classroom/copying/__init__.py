"""Leads on copying: pairs who share something that is rare in the class."""
