"""A private nginx on loopback that ends TLS, with the locations that docs/console.md gives."""

import contextlib
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

from tests.support.wire import certificate, wait_for

_DOCS = Path(__file__).resolve().parents[2] / "docs"
_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
  access_log off;
  client_body_temp_path body;
  proxy_temp_path proxy;
  ssl_certificate {certificate};
  ssl_certificate_key {key};
  {servers}
}}
"""


def _documented(page, address):
    location = re.search(r"```nginx\n(.*?)```", (_DOCS / page).read_text(), re.S)[1]
    return re.sub(r"127\.0\.0\.1:\d+", address, location)


@contextlib.contextmanager
def tls_proxy(folder, servers):
    """`servers` maps a port to the page of the manual that configures it and the address behind it."""
    program = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
    assert program, "nginx is not installed; run `make integration`"
    blocks = [f"server {{ listen 127.0.0.1:{port} ssl; {_documented(*each)} }}" for port, each in servers.items()]
    pem, key = certificate(folder)
    (folder / "nginx.conf").write_text(_CONFIG.format(certificate=pem, key=key, servers="\n".join(blocks)))
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            for port in servers:
                wait_for(lambda port=port: _answers(port))
            yield
        finally:
            process.terminate()


def _answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
