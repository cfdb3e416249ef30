"""What the tests need to set up a Debian system of their own. It takes root."""

import os
import shutil
import ssl
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def run(*command, **options):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert done.returncode == 0, done.stdout[-6000:]
    return done.stdout


def require(program):
    """Installs Debian's package of that name, if the program is missing."""
    if not shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin"):
        run("apt-get", "update")
        run("apt-get", "install", "-y", "--no-install-recommends", program)


def share_authorities(root):
    """Makes the system in that folder trust what this one does, as behind a proxy it must to reach PyPI."""
    (folder := root / "usr/local/share/ca-certificates").mkdir(parents=True, exist_ok=True)
    shutil.copy(ssl.get_default_verify_paths().cafile, folder / "host.crt")
    if (root / "usr/sbin/update-ca-certificates").exists():
        run("chroot", root, "update-ca-certificates")


def copy_checkout(target):
    """The files that a clone would have, as they are now."""
    with tempfile.TemporaryDirectory() as empty:  # so that an unpacked archive will do as a checkout
        run("git", "init", "--bare", empty)
        names = run(
            "git", "--git-dir", empty, "--work-tree", ROOT, "ls-files", "--others", "--exclude-standard", cwd=ROOT
        )
    for name in names.splitlines():
        if (ROOT / name).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, target / name)
