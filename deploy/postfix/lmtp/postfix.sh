#!/bin/sh
# Hands Dovecot's mail to filterd. For system users, give mailbox_transport as the argument.
set -eu

postconf -M "filterd/unix = filterd unix - - - - 20 lmtp"
postconf -P filterd/unix/syslog_name=postfix/filterd \
    filterd/unix/lmtp_send_xforward_command=yes \
    filterd/unix/lmtp_tls_security_level=none \
    filterd/unix/lmtp_line_length_limit=0
postconf "${1:-virtual_transport} = filterd:inet:127.0.0.1:10025"
