#!/bin/sh
# Removes the Authentication-Results that mail arrives with (RFC 8601 section 5). Those that milters add stay.
set -eu
table=$(postconf -h config_directory)/filterd-border
if postconf -h header_checks | grep -qF "$table"; then exit; fi

echo '/^Authentication-Results[[:space:]]*:/ IGNORE' > "$table"
# The first two follow header_checks unless set, and attached messages must stay as they are.
postconf "mime_header_checks = $(postconf -xh mime_header_checks)" \
    "nested_header_checks = $(postconf -xh nested_header_checks)" \
    "header_checks = regexp:$table $(postconf -h header_checks)"
