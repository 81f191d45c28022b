"""A real `noc-app`, and nginx in front of it with the configuration that docs/deploy.md prints."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

ROOT = Path(__file__).parents[2]
CHECKOUT_APP = (sys.executable, ROOT / "app.py")


@contextmanager
def noc_app(home, *options, command=CHECKOUT_APP, **variables):
    """Gives the process and its address. The log is `home / "log"`."""
    home.mkdir(parents=True, exist_ok=True)
    log = home / "log"
    with log.open("w") as errors:
        environment = clean_environment() | {"NOC_HOME": str(home)} | variables
        server = subprocess.Popen([*command, "--port", "0", *options], cwd=home, env=environment, stderr=errors)
    try:
        while not (announced := re.search(r"Studies: (\S+)/admin", log.read_text())):
            assert server.poll() is None, log.read_text()
            time.sleep(0.1)
        assert httpx.get(f"{announced[1]}/healthz", timeout=60).status_code == 200
        yield server, announced[1]
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(20)
        server.kill()


def clean_environment():
    outside = ("NOC_DATABASE_URL", "NOC_ADMIN_TOKEN", "NOC_API_KEY", "NOC_PUBLIC_URL", "PYTHONPATH")
    return {name: value for name, value in os.environ.items() if name not in outside}


def listens(address):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", httpx.URL(address).port)) == 0


@contextmanager
def nginx(folder, *upstreams):
    """Gives the public address, which has a self-signed certificate. The logs are `folder / "*.log"`."""
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not program or not shutil.which("openssl"):
        pytest.skip("nginx or openssl is not installed")
    folder.mkdir(parents=True)
    certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout privkey.pem -out fullchain.pem"
    subprocess.run(["openssl", *certificate.split()], cwd=folder, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host = f"127.0.0.1:{probe.getsockname()[1]}"
    site = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/deploy.md").read_text(), re.DOTALL)[1]
    for documented, here in {
        "server 127.0.0.1:7860;": "".join(f"server {address.removeprefix('http://')};" for address in upstreams),
        "listen 443": f"listen {host}",
        "/etc/letsencrypt/live/example.org": str(folder),
        "/var/log/nginx": str(folder),
    }.items():
        assert documented in site
        site = site.replace(documented, here)
    scratch = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main = f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ access_log off; {scratch} {site} }}"
    (folder / "nginx.conf").write_text(main)
    with subprocess.Popen([program, "-e", folder / "main.log", "-c", folder / "nginx.conf"]) as proxy:
        try:
            while not listens(f"https://{host}"):
                assert proxy.poll() is None, (folder / "main.log").read_text()
                time.sleep(0.05)
            yield f"https://{host}/captions"
        finally:
            proxy.terminate()
