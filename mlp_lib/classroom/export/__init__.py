"""Send grades and feedback out: to an LMS, as files or by its web API, or to CSVs and reports."""
