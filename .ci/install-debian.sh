#!/bin/sh
# Installs the Debian packages whose programs the tests run and this machine lacks.
set -eu

missing=""
for pair in make:make git:git curl:curl openssl:openssl java:openjdk-17-jre-headless mvn:maven \
    promtool:prometheus chromium:chromium; do
    command -v "${pair%%:*}" > /dev/null || missing="$missing ${pair#*:}"
done
command -v javac > /dev/null || missing="$missing openjdk-17-jdk-headless"
ls /usr/lib/postgresql/*/bin/postgres > /dev/null 2>&1 || missing="$missing postgresql"
[ -n "$missing" ] || exit 0

sudo=$([ "$(id -u)" = 0 ] || echo sudo)
policy=/usr/sbin/policy-rc.d
if [ ! -e "$policy" ]; then
    # Debian would start Prometheus and PostgreSQL as services, on every interface.
    printf '#!/bin/sh\nexit 101\n' | $sudo tee "$policy" > /dev/null
    $sudo chmod +x "$policy"
    trap '$sudo rm -f "$policy"' EXIT
fi
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing > /dev/null
