"""filterd, installed with its dependencies in a new environment, and run far from the checkout."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.support import site as sites
from tests.support.debian import ROOT, copy_checkout, run
from tests.support.site import header
from tests.support.wire import message

PIP = [sys.executable, "-m", "pip", "--quiet"]


def as_wheel(source):
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", source / "dist", source)
    return next(source.glob("dist/*.whl"))


def as_git_url(source):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "--message", "All"]):
        run("git", "-C", source, *words)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("packed", [as_wheel, as_git_url])
def test_an_installation_serves_and_judges_without_its_source(site, tmp_path, monkeypatch, packed):
    source, installed = tmp_path / "source", tmp_path / "installed"
    copy_checkout(source)
    run(sys.executable, "-m", "venv", "--without-pip", installed)
    run(*PIP, "--python", installed, "install", "--no-compile", "-c", ROOT / "requirements.lock", packed(source))
    shutil.rmtree(source)
    monkeypatch.setattr(sites, "FILTERD", str(installed / "bin/filterd"))
    with site.serving():
        assert header(site.deliver(message()), "X-Spam-Status").startswith("No")
        spam = (ROOT / "examples/spam.eml").read_bytes().replace(b"\n", b"\r\n")
        assert header(site.deliver(spam), "X-Spam-Flag") == "YES"
        assert "Sign in" in site.request("/")[1]
        assert site.run("doctor", "--quiet", "bob@example.org") == "All is well.\n"
        mapped = "".join(Path(f"/proc/{pid}/maps").read_text() for pid in site.children())
    assert str(next(installed.glob("lib/*/site-packages/filterd/data/models/starter.model"))) in mapped
    assert "Wrote" in run(sites.FILTERD, "config", "init", cwd=tmp_path)
    shutil.rmtree(installed)
