"""The commands of docs/guides, unchanged, on Debian's own Postfix, Dovecot and Exim. Only systemd is a stand-in."""

import subprocess

import pytest

from tests.support import machine as machines
from tests.support.debian import ROOT, run
from tests.support.machine import Machine, commands
from tests.support.mailbox import write_index

GUIDES = ROOT / "docs/guides"
FIRST_RELEASE = "ce4aa4d"

pytestmark = pytest.mark.timeout(900)  # the first test also bootstraps Debian

DOVECOT = """
useradd --create-home vmail
echo 'bob@example.org:{PLAIN}secret:vmail:vmail::/home/vmail/bob' > /etc/dovecot/users
sed -i '/^!include/s/auth-system/auth-passwdfile/' /etc/dovecot/conf.d/10-auth.conf
printf 'mail_location = maildir:~/Maildir\nlog_path = /var/log/dovecot\nlisten = 127.0.0.1\n' > /etc/dovecot/local.conf
dovecot
count() { doveadm search -u bob@example.org mailbox "$1" 2> /dev/null | wc -l; }
has() { eventually "[ \\$(count INBOX) = $1 -a \\$(count Junk) = $2 ]"; }
junk_one() { curl -sS --user bob@example.org:secret imap://127.0.0.1/INBOX -X 'MOVE 1 Junk'; }
"""
POSTFIX = """
postconf -F '*/*/chroot = n'
postconf maillog_file=/var/log/mail.log inet_protocols=ipv4 mydestination= virtual_mailbox_domains=example.org \
    'virtual_mailbox_maps = inline:{bob@example.org=ok}' virtual_transport=lmtp:unix:/run/dovecot/lmtp
postfix start
"""
CERTIFICATE = """
mkdir -p /etc/letsencrypt/live/mx.example.org
(cd /etc/letsencrypt/live/mx.example.org
openssl req -x509 -newkey rsa:2048 -nodes -days 90 -subj /CN=mx.example.org -keyout privkey.pem -out fullchain.pem)
"""
SEND = """
send() { curl -sS --crlf smtp://127.0.0.1:${2:-25}/client.example.net --mail-rcpt bob@example.org -T examples/$1.eml; }
"""
REPORTS_ARRIVE = """junk_one; eventually "filterd doctor | grep '^ok *feedback'" """
ALL_IS_FILTERDS = '[ -z "$(find /var/lib/filterd ! -user filterd)" ]'


@pytest.fixture(scope="module")
def template():
    return machines.template()


@pytest.fixture
def machine(template, tmp_path):
    return Machine(template, tmp_path)


@pytest.mark.parametrize(
    ("name", "junk", "words"), [("postfix-milter", 0, "was refused"), ("postfix-lmtp", 1, "went on marked as spam")]
)
def test_postfix(machine, name, junk, words):
    guide = GUIDES / f"{name}.md"
    checks = [f"has 1 {junk}", REPORTS_ARRIVE, ALL_IS_FILTERDS]
    unfiltered = [commands(guide, "Going back"), "systemctl stop filterd", "send gtube", f"has 1 {junk + 1}"]
    output = machine.run(DOVECOT, POSTFIX, SEND, commands(guide), *checks, *unfiltered)
    assert f"scored 1000.0, and {words}" in output and "All is well." in output


def test_comparing(machine):
    guide = GUIDES / "comparing.md"
    back = [commands(guide, "Switching, or going back"), "! postconf smtpd_milters | grep 10030"]
    output = machine.run(DOVECOT, POSTFIX, commands(guide, r"\d\. .*"), "has 2 0", *back)
    assert (
        "All is well." in output and "went on unchanged" in output and "The latest that only filterd flagged" in output
    )


def test_exim(machine):
    site = """
    apt-get install -y exim4-daemon-heavy
    useradd --create-home bob
    configure() { sed -i "s/^$1=.*/$1=$2/" /etc/exim4/update-exim4.conf.conf; }
    configure dc_other_hostnames example.org
    configure dc_local_interfaces 127.0.0.1
    /etc/init.d/exim4 start
    count() { grep -c "^$1" /var/mail/bob; }
    has() { eventually "[ \\$(count From:) = $1 -a \\$(count X-Spam-Flag:.YES) = $2 ]"; }
    """
    guide = GUIDES / "exim.md"
    also_split = ["configure dc_use_split_config true", "systemctl restart exim4", "send gtube", "has 3 2"]
    unfiltered = [commands(guide, "Going back"), "send gtube", "has 4 2", "! grep -r filterd /etc/exim4/*macros"]
    assert "All is well." in machine.run(site, SEND, commands(guide), "has 2 1", *also_split, *unfiltered)


def test_gateway(machine):
    servers = """
    for host in 5 6; do
        ip address add 10.0.0.$host dev lo
        smtp-sink -u nobody -D /tmp/server-$host 10.0.0.$host:2525 10 &> /dev/null &
    done
    sed -i '/next_hop/s/:25$/:2525/' deploy/gateway/config.yaml  # on one machine, filterd has port 25 of every address
    """
    output = machine.run(CERTIFICATE, servers, commands(GUIDES / "gateway.md"), "tail -n +1 /tmp/server-?")
    _, first, second = output.split("==> /tmp/server-")
    assert [first.count(text) for text in ("To: <bob@example.org>", "X-Spam-Flag: YES", "zoe@")] == [2, 1, 0]
    assert [second.count(text) for text in ("To: <zoe@example.net>", "X-Spam-Flag: YES", "bob@")] == [1, 0, 0]
    assert output.count("All is well.") == 2 and "is held in the quarantine" in output


def test_mx(machine):
    output = machine.run(DOVECOT, CERTIFICATE, commands(GUIDES / "mx.md"), "has 1 0", REPORTS_ARRIVE)
    assert "smtp://0.0.0.0:25 answers over TLS" in output and "All is well." in output


def test_a_site_of_the_first_release_keeps_what_it_has_through_an_upgrade_and_back(machine):
    if subprocess.run(["git", "-C", ROOT, "cat-file", "-e", FIRST_RELEASE], capture_output=True).returncode:
        pytest.skip("this checkout lacks the first release's commit")
    (old := machine.files / "root/old").mkdir()
    run("sh", "-ec", 'git -C "$1" archive "$2" | tar -xC "$3"', "-", ROOT, FIRST_RELEASE, old)
    # Its pins may have left the template's wheels.
    (old / "requirements.lock").write_text("")
    write_index(machine.files / "root/sorted", range(200))
    set_up = ["cd ../old", commands(old / "docs/postfix.md", r"[1-4]\. .*"), "unset FILTERD_CONFIG; cd ../filterd"]
    used = """
    sed -i s/127.0.0.1:9825/localhost:9825/ /etc/dovecot/filterd/report
    send ham; send gtube; has 1 1; junk_one
    echo 'actions: {divert: 100}' >> /etc/filterd/config.yaml; systemctl reload filterd
    held() { filterd quarantine list --json -c /etc/filterd/config.yaml; }
    send gtube; eventually 'held | grep id'
    sed -i '$d' /etc/filterd/config.yaml
    (cd /; filterd learn /root/sorted/index; filterd retrain --force)
    """
    guide = GUIDES / "upgrading.md"
    # A message arrives while filterd is stopped, and another before Postfix's and Dovecot's files are renewed.
    upgrade = commands(guide).replace("systemctl stop filterd\n", "systemctl stop filterd\nsend gtube\n")
    upgrade = upgrade.replace("systemctl start filterd\n", "systemctl start filterd\npostqueue -f; has 0 3\n")
    rebuilt = """eventually 'filterd doctor | grep "^ok *model.*was trained"'\n"""
    upgrade = upgrade.replace("filterd doctor", rebuilt + "filterd doctor")
    still_works = """
    has 1 4; junk_one
    eventually '[ $(filterd feedback list --user bob@example.org --json | wc -l) = 2 ]'
    grep -x http://localhost:9825 /etc/dovecot/filterd/url
    filterd check --to bob@example.org examples/ham.eml | grep KNOWN_SPAM
    filterd quarantine release $(held | cut -d'"' -f4); has 1 5
    """
    back = [commands(guide, "Going back"), "! filterd doctor", "held | grep id", "send gtube; has 1 6"]
    output = machine.run(DOVECOT, POSTFIX, SEND, *set_up, used, upgrade, still_works, ALL_IS_FILTERDS, *back)
    assert "All is well." in output and "No such command 'doctor'" in output
