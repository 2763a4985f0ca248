#!/bin/sh
# Installs datacontract-cli, which judges what `gateway init` writes. It is large, so it lives apart.
set -eu
cd "$(dirname "$0")/.."

[ -x .tools/datacontract/bin/pip ] || python3 -m venv .tools/datacontract
.tools/datacontract/bin/pip install --quiet --disable-pip-version-check datacontract-cli==1.2.8
mkdir -p .tools/bin
ln -sf ../datacontract/bin/datacontract .tools/bin/datacontract
