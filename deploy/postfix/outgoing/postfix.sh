#!/bin/sh
# Shows filterd the mail that users send. For port 465, run it again with submissions/inet as the argument.
set -eu
submission=${1:-submission/inet}
shared=$(dirname "$0")/..

sh "$shared/smtp-transport.sh" filterd-out
# No XFORWARD here: mail to a colleague would be checked against SPF from the user's home address, and fail.
sh "$shared/return-port.sh" 10028 no_unknown_recipient_checks,no_header_body_checks,no_milters
postconf -P "$submission/content_filter=filterd-out:[127.0.0.1]:10027" \
    "$submission/receive_override_options=no_address_mappings"
