"""What stands in for parts of nbgrader. `plugin.install` puts them in place."""
