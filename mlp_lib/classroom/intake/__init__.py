"""Take in what an LMS gives: its download, and what its sheet says about each student."""
