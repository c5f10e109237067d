#!/bin/sh
# Installs the wheel that is named as $1 into a Python environment of its own, in this folder.
set -eu
cd "$(dirname "$0")"
chmod +x uv
umask 022
export UV_NO_CONFIG=1 UV_SYSTEM_CERTS=1 UV_PYTHON_INSTALL_DIR="$PWD/python"
export UV_CACHE_DIR="${UV_CACHE_DIR:-$PWD/cache}"
# A Python of our own is safe from whatever the task does to the image's.
./uv venv --quiet --clear --managed-python --python 3.11 venv ||
    ./uv venv --quiet --clear --no-managed-python --python '>=3.11' venv
./uv pip install --quiet --python venv/bin/python "$1"
rm -rf cache uv
