"""Run what a submission holds, in another process."""
