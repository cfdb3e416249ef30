#!/bin/sh
# Adds an SMTP transport that passes mail to filterd unchanged. Argument: its name.
set -eu
service=$1/unix

postconf -M "$service = $1 unix - - - - 20 smtp"
for option in "syslog_name=postfix/$1" smtp_send_xforward_command=yes \
    smtp_tls_security_level=none smtp_sasl_auth_enable=no smtp_fallback_relay= \
    smtp_generic_maps= smtp_header_checks= smtp_line_length_limit=0 disable_mime_output_conversion=yes
do
    postconf -P "$service/$option"
done
