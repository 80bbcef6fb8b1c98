"""Run students' code in confined processes, each forked from a server that holds no secrets."""
