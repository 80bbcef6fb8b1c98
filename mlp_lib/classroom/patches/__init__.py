"""Every change to nbgrader itself. install.py lists them, and they are why it is pinned.

"Stock" means nbgrader's own, unchanged code.
"""
