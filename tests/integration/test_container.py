"""The images, built and run by Buildah on a bootstrapped Debian, with the Compose example's settings on loopback."""

import contextlib
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.debian import ROOT, require, run, share_authorities
from tests.support.dns import DnsServer
from tests.support.dovecot import DEBIAN_13
from tests.support.postfix import postfix
from tests.support.recipes import BOB, DEPLOY, RECORDS, ZOE, letter
from tests.support.site import header
from tests.support.wire import free_port, wait_for

COMPOSE = DEPLOY / "compose"
ISOLATION = ("--isolation", "chroot")  # which needs no container runtime


class Images:
    def __init__(self, folder):
        self._buildah = [
            "buildah",
            "--root",
            folder / "images",
            "--runroot",
            folder / "run",
            "--storage-driver=overlay",
        ]
        base = self.buildah("from", "scratch")
        self.buildah("add", base, f"{DEBIAN_13.resolve()}/", "/")
        share_authorities(Path(self.buildah("mount", base)))
        self.buildah("commit", "--rm", base, "base")

    def buildah(self, *words):
        return run(*self._buildah, *words).strip()

    def build(self, name, context):
        """Returns a container of the new image, and the image's settings."""
        options = ["--format", "docker", "--pull-never", "--build-arg", "BASE=localhost/base", "--tag", name]
        self.buildah("build", *ISOLATION, *options, context)
        settings = json.loads(self.buildah("inspect", "--type", "image", name))["Docker"]["config"]
        return self.buildah("from", "--pull-never", name), settings

    def command(self, container, mounts, *words):
        return [*self._buildah, "run", *ISOLATION, *(f"--volume={mount}" for mount in mounts), container, "--", *words]


@pytest.fixture
def images(tmp_path):
    require("buildah")
    assert DEBIAN_13.exists(), "the base system is missing: use `make integration`"
    # In memory, since deleting so many files from a disk can take a minute.
    (folder := tmp_path / "storage").mkdir()
    run("mount", "-t", "tmpfs", "tmpfs", folder)
    try:
        yield Images(folder)
    finally:
        run("umount", "--lazy", folder)


def descendants(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for task in tasks for child in task.read_text().split()]
    return [each for child in children for each in (child, *descendants(child))]


@contextlib.contextmanager
def running(command):
    """Stops the container's first process as an engine does, with SIGTERM."""
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                inside = [
                    pid for pid in descendants(process.pid) if "buildah" not in Path(f"/proc/{pid}/exe").readlink().name
                ]
                os.kill(inside[0] if inside else process.pid, signal.SIGTERM)


def test_the_compose_example_filters_for_postfix_and_keeps_its_state(images, stack, tmp_path, sink):
    services = yaml.safe_load((COMPOSE / "compose.yaml").read_text())["services"]
    assert (COMPOSE / services["filterd"]["build"]).resolve() == ROOT
    container, image = images.build("filterd", ROOT)
    resolver, resolver_image = images.build("resolver", COMPOSE / services["resolver"]["build"])
    assert (image["User"], list(image["Volumes"])) == ("9825:9825", ["/var/lib/filterd"])
    assert run(*images.command(container, [], "filterd", "config", "check")) == "/etc/filterd/config.yaml is valid.\n"

    moved = {port: str(free_port()) for port in ("9825", "10030", "10783", "5335")}
    moved |= {"0.0.0.0": "127.0.0.1", "inet:filterd": "inet:127.0.0.1", "resolver: resolver": "resolver: localhost"}

    def read(name):
        return re.sub("|".join(map(re.escape, moved)), lambda found: moved[found[0]], (COMPOSE / name).read_text())

    # The internet is played by one server, without DNSSEC.
    internet = stack.enter_context(DnsServer(RECORDS)).address.replace(":", "@")
    offline = (
        f'do-not-query-localhost: no\nmodule-config: iterator\nforward-zone:\nname: "."\nforward-addr: {internet}\n'
    )
    (unbound := tmp_path / "unbound.conf").write_text(read("resolver/unbound.conf") + offline)
    run(*images.command(resolver, [], "unbound-checkconf"))
    stack.enter_context(
        running(images.command(resolver, [f"{unbound}:/etc/unbound/unbound.conf"], *resolver_image["Cmd"]))
    )

    (settings := tmp_path / "settings").mkdir()
    (settings / "config.yaml").write_text(read("filterd/config.yaml"))

    def inside(*words):
        return images.command(container, [f"{settings}:/etc/filterd:ro"], *words)

    def is_healthy():
        return subprocess.run(inside(*image["Healthcheck"]["Test"][1:]), capture_output=True).returncode == 0

    main_cf = dict(re.findall(r"(\w+) = ?(.*)", read("main.cf")))
    server = stack.enter_context(
        postfix(relay_domains="example.org", relay_transport=f"smtp:[127.0.0.1]:{sink.port}", **main_cf)
    )
    assert not is_healthy()
    with running(inside(*image["Entrypoint"], *image["Cmd"])) as daemon, server.running():
        wait_for(is_healthy, 60)
        with server.connect() as client:
            assert client.send(letter(), ZOE) == 250
        assert "spf=pass" in header(wait_for(lambda: sink.received)[0].content, "Authentication-Results")
        report = run(*inside("filterd", "doctor", BOB, "--via", f"127.0.0.1:{server.port}"))
        assert "went on marked as spam" in report and report.endswith("All is well.\n")
        token = run(*inside("filterd", "token"))
    assert daemon.returncode == 0 and not is_healthy()
    assert run(*inside("cat", "/var/lib/filterd/tokens/admin")) == token
    assert set(run(*inside("find", "/var/lib/filterd", "-printf", "%U ")).split()) == {"9825"}
    assert list(Path(images.buildah("mount", container), "var/lib/filterd").iterdir()) == []  # it is all in the volume
