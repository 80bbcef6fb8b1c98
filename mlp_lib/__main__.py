"""Run the command line, as `python -m mlp_lib`."""

from .cli import main

main()
