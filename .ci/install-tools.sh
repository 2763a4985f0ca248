#!/bin/sh
# Installs the programs that tests/helm and the check of the workflows need from conda-forge, and links them into .tools/bin.
set -eu
cd "$(dirname "$0")/.."

packages="kubernetes-helm=4.2.0 kubernetes-server=1.34.3 etcd=3.4.16 docker-compose=5.5.1 bubblewrap=0.11.1 actionlint=1.7.12"
prefix="$PWD/.tools/deploying"

if [ "$(cat "$prefix/installed" 2>/dev/null)" != "$packages" ]; then
    rm -rf "$prefix"
    # shellcheck disable=SC2086
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge $packages
    echo "$packages" > "$prefix/installed"
fi

mkdir -p .tools/bin
for program in helm kube-apiserver etcd docker-compose bwrap actionlint; do
    test -x "$prefix/bin/$program" || { echo "$program is not in $prefix/bin" >&2; exit 1; }
    ln -sf "../deploying/bin/$program" ".tools/bin/$program"
done
