#!/bin/sh
# Runs a command as the owner of the current folder, so that the files it writes belong to them.
set -e

if [ "$1" = formgrader ]; then
  port=${MLP_COURSE_PORT:-8888}
  echo "Open the http://127.0.0.1:$port address below, and choose Nbgrader > Formgrader."
  set -- jupyter lab --no-browser --allow-root --ip=0.0.0.0 --port="$port" \
    --ServerApp.custom_display_url="http://127.0.0.1:$port"
fi

user=$(stat -c %u .) group=$(stat -c %g .)
if [ "$(id -u)" != 0 ]; then
  exec "$@"
fi
# nbgrader asks the system for its user's name.
getent passwd "$user" >/dev/null || echo "instructor:x:$user:$group::$HOME:/bin/bash" >>/etc/passwd
getent group "$group" >/dev/null || echo "instructor:x:$group:" >>/etc/group
mkdir -p "$HOME" # a volume, which keeps Jupyter's settings from one command to the next
chown -hR "$user:$group" "$HOME"
if [ "$user" = 0 ]; then # Docker Desktop and rootless engines give root's files to their own user
  exec "$@"
fi
exec setpriv --reuid "$user" --regid "$group" --clear-groups "$@"
