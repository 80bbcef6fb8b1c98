"""Run students' code in another process, within limits, and collect what it reports.

runner.py has the one interface. Behind it are a fork (forked.py), a spawned worker (spawned.py) and
the sandbox. What runs is called *work*: a function that takes a Channel, and sends messages through
it. Those are its *reports*, as against the *output* that it prints.
"""
