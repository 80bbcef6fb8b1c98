#!/usr/bin/env bash
# Gradescope runs this once, as root, to build its image.
set -euo pipefail
cd "$(dirname "$0")"

packages=(libgomp1 libquadmath0 libseccomp2 python3-pip)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install -y "${packages[@]}"
fi

# The instructor's own versions, Python's among them. uv finds or fetches it.
/usr/bin/python3 -m pip install --quiet --upgrade --target .tools uv==0.14.0
.tools/bin/uv venv --quiet --clear --python "$(cat python-version.txt)" .venv
# Students' code may run as another user, who cannot read a Python that lies in root's home.
found=$(.venv/bin/python -c 'import sys; print(sys.base_prefix)')
if [ "$found" != /usr ] && [ "$found" != /usr/local ]; then
  rm -rf .python
  mkdir .python
  tar -C "$found" --exclude=site-packages --exclude=test -cf - bin lib | tar -C .python -xf -
  .tools/bin/uv venv --quiet --clear --python ".python/bin/python$(cat python-version.txt)" .venv
fi
.tools/bin/uv pip install --quiet --python .venv --compile-bytecode -r requirements.txt -c constraints.txt
# On its own: its metadata rules out NumPy 2.
.tools/bin/uv pip install --quiet --python .venv --compile-bytecode --no-deps mxnet==1.9.1
