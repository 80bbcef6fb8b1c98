"""Run students' code in confined processes, each forked from one that has only imports."""
