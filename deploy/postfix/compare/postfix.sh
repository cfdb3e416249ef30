#!/bin/sh
# Makes filterd the last milter, so that it sees the others' verdicts. Mail flows on if it is down.
set -eu
milter=inet:127.0.0.1:10030

if ! postconf -h smtpd_milters | grep -qF "$milter"; then
    postconf "non_smtpd_milters = $(postconf -xh non_smtpd_milters)" \
        "smtpd_milters = $(postconf -h smtpd_milters) { $milter, protocol=6, default_action=accept }"
fi
