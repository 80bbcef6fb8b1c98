"""Stop `make` with a plain message if this machine lacks something that the course needs."""

import sys

try:
    import mlp_lib  # noqa: F401
except ImportError as error:
    sys.exit(str(error))
