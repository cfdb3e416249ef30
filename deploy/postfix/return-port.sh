#!/bin/sh
# Adds the port on which filterd gives mail back to Postfix. Arguments: the port, and receive_override_options.
set -eu
service=127.0.0.1:$1/inet

postconf -M "$service = 127.0.0.1:$1 inet n - - - - smtpd"
for option in syslog_name=postfix/from-filterd "receive_override_options=$2" \
    content_filter= smtpd_proxy_filter= local_header_rewrite_clients= smtpd_tls_security_level=none \
    smtpd_client_restrictions= smtpd_helo_restrictions= smtpd_sender_restrictions= \
    smtpd_recipient_restrictions= smtpd_data_restrictions= smtpd_end_of_data_restrictions= \
    mynetworks=127.0.0.0/8 smtpd_relay_restrictions=permit_mynetworks,reject
do
    postconf -P "$service/$option"
done
