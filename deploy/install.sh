#!/bin/sh
# Installs or upgrades filterd in /opt/filterd on Debian, with its user and service. It starts nothing.
set -eu
umask 022
cd "$(dirname "$0")/.."

apt-get install -y python3-venv
python3 -m venv /opt/filterd
/opt/filterd/bin/pip install --quiet --constraint requirements.lock .
install deploy/filterd /usr/local/bin/
id filterd > /dev/null 2>&1 || useradd --system --home-dir /var/lib/filterd --shell /usr/sbin/nologin filterd
install -m 644 deploy/systemd/filterd.service /etc/systemd/system/
systemctl daemon-reload
[ -e /etc/filterd/config.yaml ] || /opt/filterd/bin/filterd config init -c /etc/filterd/config.yaml
