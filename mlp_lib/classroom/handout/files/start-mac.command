#!/bin/sh
# What a Mac opens on a double click.
exec sh "$(dirname "$0")/start-linux.sh" "$@"
