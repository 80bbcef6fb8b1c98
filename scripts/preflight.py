"""Stop `make` with a plain message if this machine lacks something that the course needs."""

import sys

from mlp_lib.plumbing import runtime

try:
    runtime.require()
except runtime.CannotRun as error:
    sys.exit(str(error))
