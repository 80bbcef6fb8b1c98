#!/bin/sh
# Runs the given command, but only where students' code can be confined.
if ! report=$(mlp-course doctor --grading 2>&1); then
  printf '%s\n\n%s\n' "$report" "This container will not grade on this machine. Nothing was run." >&2
  exit 1
fi
exec "$@"
