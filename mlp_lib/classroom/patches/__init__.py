"""Every change to nbgrader itself. `install.PATCHES` lists them, and they are why it is pinned."""
