#!/bin/sh
# Has Dovecot file spam in Junk and report moves to filterd. Argument: the group that owns the mailboxes.
set -eu
umask 022
group=${1:?give the group that owns the mailboxes, such as vmail}
here=$(dirname "$0") target=/etc/dovecot/filterd
getent group "$group" > /dev/null || { echo "There is no group $group. Give the one that owns the mailboxes." >&2; exit 1; }
token=$(filterd token learn)

apt-get install -y dovecot-sieve curl
# The report script of 0.1.0 had filterd's address in it, which a site may have changed.
url=$(sed -n 's|.* \(http[^ ]*\)/api/learn$|\1|p' "$target/report" 2> /dev/null || true)
if [ -n "$url" ] && [ ! -e "$target/url" ]; then echo "$url" > "$target/url"; fi

install -C --backup=numbered -m 644 "$here/$(dovecot --version | cut -d. -f1,2)/99-filterd.conf" /etc/dovecot/conf.d/
install -D -m 644 -t "$target" "$here"/filterd/*.sieve
install "$here/filterd/report" "$target"
echo "Authorization: Bearer $token" | install -m 640 -g "$group" /dev/stdin "$target/authorization"
# Without -c, it would take the settings of the running Dovecot, which lacks the extensions.
sievec -c /etc/dovecot/dovecot.conf "$target"
systemctl restart dovecot
