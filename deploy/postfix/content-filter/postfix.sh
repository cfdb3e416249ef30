#!/bin/sh
# Filters mail from port 25 once it is queued. Behind postscreen, give smtpd/pass as the argument.
set -eu
public=${1:-smtp/inet}
shared=$(dirname "$0")/..

sh "$shared/smtp-transport.sh" filterd-scan
sh "$shared/return-port.sh" 10026 no_unknown_recipient_checks,no_header_body_checks,no_milters
postconf -P 127.0.0.1:10026/inet/smtpd_authorized_xforward_hosts=127.0.0.0/8
postconf -P "$public/content_filter=filterd-scan:[127.0.0.1]:10025" \
    "$public/receive_override_options=no_address_mappings"
