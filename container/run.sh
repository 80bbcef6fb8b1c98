#!/bin/sh
# Runs a command in the course's container, on the current folder. See docs/container.md.
#
#   run.sh nbgrader autograde 02-mlp-scratch
#   run.sh formgrader
docker=${MLP_COURSE_DOCKER:-docker}
clone=$(cd "$(dirname "$0")/.." && pwd)
port=${MLP_COURSE_PORT:-8888}

stop() {
  echo "$1" >&2
  exit 1
}

[ $# -gt 0 ] || stop "Give a command, such as:  run.sh nbgrader autograde 02-mlp-scratch  or:  run.sh formgrader"
[ -f "$clone/container/Dockerfile" ] || stop "Leave this file in the clone, and call it by its path."
$docker info >/dev/null 2>&1 || stop "Docker does not answer. Install Docker Desktop, start it, and try again."

# A build with nothing to do takes a moment, and keeps the image in step with the clone.
if $docker image inspect mlp-course >/dev/null 2>&1; then
  $docker build --quiet -t mlp-course -f "$clone/container/Dockerfile" "$clone" >/dev/null ||
    echo "The image could not be brought up to date, so the last one is used." >&2
else
  echo "Building the image. This takes a few minutes, and only this once." >&2
  $docker build -t mlp-course -f "$clone/container/Dockerfile" "$clone" >&2 ||
    stop "The image could not be built, for the reason above."
fi

# Read-only, so that a file cannot be written where it would vanish with the container.
options="--rm --interactive --read-only --volume /etc --volume /tmp --volume mlp-course-home:/data"
if [ -t 0 ] && [ -t 1 ]; then
  options="$options --tty"
fi
if [ "$1" = formgrader ]; then
  options="$options --publish 127.0.0.1:$port:$port --env MLP_COURSE_PORT=$port"
fi
here=$(pwd -P)
case "$here$clone$HOME" in *:*) stop "Docker cannot share a folder with a colon in its path." ;; esac
set -- --workdir "$here" --volume "$here:$here" --volume "$clone/solutions:/solutions:ro" mlp-course "$@"
if [ "${HOME%/}" != "$here" ] && [ -d "${HOME%/}" ]; then # for ~/Downloads and the like
  set -- --volume "$HOME:$HOME" "$@"
fi
exec $docker run $options "$@"
