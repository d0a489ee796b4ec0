"""Serves the fast sites, and counts from their log what was fetched."""

from __future__ import annotations

import signal
import socket
from pathlib import Path

from process import Failure, Process
from trial import Trial, free_port

CONFIG = """
daemon off;
master_process %s;
pid nginx.pid;
error_log stderr;
events { worker_connections 8192; }
http {
    client_body_temp_path temp; fastcgi_temp_path temp; proxy_temp_path temp;
    scgi_temp_path temp; uwsgi_temp_path temp;
    types { text/html html; text/css css; image/svg+xml svg; }
    default_type text/html;
    log_format pages '$status $server_addr$uri';
    access_log access.log pages buffer=256k flush=1s;
    keepalive_requests 1000000;
    sendfile on;
    tcp_nopush on;
    open_file_cache max=4096;
    server {
        location = /robots.txt {
            default_type text/plain;
            return 200 "User-agent: *\\nDisallow: /private\\n";
        }
        %s
    }
}
"""
# With more hosts than this, one socket serves them all.
MAX_LISTENERS = 1000


class Nginx:
    """Serves `site`, a piece of configuration, at each address. `keys` is from `make_certificates`."""

    def __init__(self, trial: Trial, addresses: list[str], site: str, keys: Path | None = None) -> None:
        self._trial = trial
        port = free_port()
        scheme, ssl = ("https", " ssl") if keys else ("http", "")
        self.origins = [f"{scheme}://{address}:{port}" for address in addresses]
        if keys:
            site += f'ssl_certificate "{keys}/site.pem"; ssl_certificate_key "{keys}/site.key";'
            site += "ssl_protocols TLSv1.2 TLSv1.3;"
        if len(addresses) <= MAX_LISTENERS:
            self._process = self._start(site + "".join(f"listen {a}:{port}{ssl};" for a in addresses))
            return
        # nginx cannot tie a socket to the loopback device, but it takes over one that we have tied.
        with socket.socket() as listener:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
            listener.bind(("0.0.0.0", port))
            listener.listen(511)
            listener.setblocking(False)
            self._process = self._start(f"{site} listen {port}{ssl};", listener.fileno())

    def stop_and_count(self) -> int:
        """The number of different HTML pages that were served."""
        self._process.signal(signal.SIGQUIT)
        self._process.finish()
        with (self._trial.folder / "access.log").open("rb") as log:
            pages = len({line for line in log if line.startswith(b"200 ") and line.endswith(b".html\n")})
        if pages < len(self.origins):
            raise Failure(f"only {pages} pages were fetched from {len(self.origins)} hosts")
        return pages

    def _start(self, server: str, *fds: int) -> Process:
        trial = self._trial
        # Without its master process, nginx crashes on a socket that it takes over.
        config = trial.write("nginx.conf", [CONFIG % ("on" if fds else "off", server)])
        env = {"NGINX": f"{fds[0]};"} if fds else {}
        process = trial.start("nginx", "-e", "stderr", "-p", trial.folder, "-c", config, env=env, fds=fds)
        process.wait_until((trial.folder / "nginx.pid").exists)
        return process


def make_certificates(trial: Trial, addresses: list[str]) -> Path:
    """Returns a folder with root.pem, and with site.pem and site.key for these addresses."""
    request = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    trial.start(*f"{request} -subj /CN=root -out root.pem -keyout root.key".split()).finish()
    names = ",".join(f"IP:{address}" for address in addresses)
    trial.start(
        *f"{request} -subj /CN=site -out site.pem -keyout site.key -CA root.pem -CAkey root.key".split(),
        *f"-addext basicConstraints=CA:FALSE -addext subjectAltName={names}".split(),
    ).finish()
    return trial.folder
