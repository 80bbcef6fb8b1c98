"""What the commands do to an open course: each syncs, makes one change, and publishes."""
