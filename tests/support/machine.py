"""A throwaway Debian system on which a guide's commands run as written. It has its own network, with no way out."""

import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from tests.support.debian import ROOT, copy_checkout, require, run, share_authorities

RELEASE = "bookworm"
_PACKAGES = "ca-certificates curl dovecot-imapd dovecot-lmtpd dovecot-sieve iproute2 postfix python3-venv unbound"
_ENVIRONMENT = ["env", "-i", "PATH=/usr/local/bin:/usr/sbin:/usr/bin", "HOME=/root", "DEBIAN_FRONTEND=noninteractive"]
_ENTER = """
mount --rbind /dev "$1/dev"
mount -t proc proc "$1/proc"
exec chroot "$@"
"""
# Unbound knows the whole world to be empty.
_BOOT = """
hostname mx.example.org
ip link set lo up
printf 'server:\nlocal-zone: "." static\n' > /etc/unbound/unbound.conf
echo 'nameserver 127.0.0.1' > /etc/resolv.conf
echo '127.0.0.1 localhost mx.example.org' > /etc/hosts
unbound
export PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels
trap 'tail -n 20 /var/log/filterd /var/log/mail.log /var/log/dovecot /var/log/exim4/mainlog' ERR
eventually() { for _ in $(seq 100); do eval "$1" && return; sleep 0.2; done; false; }
cd /root/filterd
set -x
"""


def _inside(root, script, *namespaces, before=""):
    """Every process and mount ends with the script."""
    enter = ["unshare", "--mount", "--pid", "--fork", "--kill-child", *namespaces, "sh", "-ec", before + _ENTER]
    return run(*enter, "-", root, *_ENVIRONMENT, "bash", "-Eec", script, stdin=subprocess.DEVNULL)


def template():
    """Kept in the virtual environment. It has all that the guides install, so they need no network."""
    root = Path(sys.prefix) / f"machine-{RELEASE}"
    if not root.exists():
        require("debootstrap")
        shutil.rmtree(draft := root.with_suffix(".part"), ignore_errors=True)
        mirror = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()[0]
        run("unshare", "--mount", "debootstrap", "--variant=minbase", RELEASE, draft, mirror)
        share_authorities(draft)
        (draft / "usr/sbin/policy-rc.d").write_text("#!/bin/sh\nexit 101\n")
        (draft / "usr/sbin/policy-rc.d").chmod(0o755)
        (draft / "etc/apt/apt.conf.d/lean").write_text('APT::Install-Recommends "false";\n')
        _inside(
            draft,
            f"hostname mx.example.org; apt-get update; apt-get install -y {_PACKAGES}; apt-get clean; "
            "apt-get install -dy exim4-daemon-heavy; python3 -m venv /fetch",
            "--uts",
        )
        draft.rename(root)
    building = tomllib.loads((ROOT / "pyproject.toml").read_text())["build-system"]["requires"]
    shutil.copy(ROOT / "requirements.lock", root)
    _inside(root, f"/fetch/bin/pip wheel -q --use-pep517 -w /wheels -f /wheels -r /requirements.lock '{building[0]}'")
    return root


class Machine:
    """It lives in memory, and starts as the template with `files` copied over it."""

    def __init__(self, template, folder):
        self._template, self._root, self.files = template, folder / "root", folder / "files"
        self._root.mkdir()
        copy_checkout(self.files / "root/filterd")
        (programs := self.files / "usr/local/bin").mkdir(parents=True)
        shutil.copy(ROOT / "tests/support/systemctl", programs)
        (programs / "editor").symlink_to("/usr/bin/true")

    def run(self, *scripts):
        """Boots, runs the scripts in the checkout as one session of root's, and returns the output."""
        fill = f'mount -t tmpfs tmpfs "$1"; cp -a "{self._template}/." "$1"; cp -r "{self.files}/." "$1"'
        return _inside(self._root, "\n".join([_BOOT, *scripts]), "--net", "--uts", before=fill)


def commands(page, heading=r"\d\. .*"):
    """The shell blocks under those headings, by default the numbered ones. A file that is only shown is no command."""
    sections = re.findall(rf"^## (?:{heading})\n((?s:.*?))(?=^## |\Z)", page.read_text(), re.M)
    blocks = re.findall(r"(?<!\):\n\n)^```sh\n(.*?)^```", "".join(sections), re.M | re.S)
    assert blocks, f"{page} has no commands under {heading}"
    return "".join(blocks)
