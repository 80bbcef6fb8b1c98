"""Run students' code in another process, within limits, and collect what it reports.

runner.py has the one interface. Behind it are a fork, a spawned worker and the sandbox.
"""
