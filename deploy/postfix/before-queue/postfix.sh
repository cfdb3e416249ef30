#!/bin/sh
# Filters mail from port 25 while its sender waits. Behind postscreen, give smtpd/pass as the argument.
set -eu
public=${1:-smtp/inet}

sh "$(dirname "$0")/../return-port.sh" 10026 no_unknown_recipient_checks
postconf -P 127.0.0.1:10026/inet/smtpd_authorized_xforward_hosts=127.0.0.0/8
# With speed_adjust, one refused recipient would fail the message for all.
postconf -P "$public/smtpd_proxy_filter=127.0.0.1:10025" "$public/smtpd_proxy_options="
