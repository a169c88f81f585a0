"""The real server speaks plain HTTP to a proxy that ends TLS, and the browser's cookies must stay on TLS."""

import ssl
import subprocess
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import httpx
import pytest

from settlement.entrypoints.api.server import listen, serve_until
from tests.e2e.console.support import Visitor

LOOPBACK = "127.0.0.1"
SELF_SIGNED = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=proxy"
    f" -addext subjectAltName=IP:{LOOPBACK} -keyout key.pem -out cert.pem"
)


@pytest.fixture
def backend(site):
    stop = Event()
    with listen(LOOPBACK, 0) as listener:
        server = Thread(target=serve_until, args=(stop, site, listener, 30))
        server.start()
        yield listener.getsockname()[1]
        stop.set()
        server.join()


@pytest.fixture
def proxy(backend, tmp_path):
    class Forwarder(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with closing(HTTPConnection(LOOPBACK, backend)) as upstream:
                upstream.request(
                    self.command, self.path, body, dict(self.headers) | {"X-Forwarded-Proto": "https"}
                )
                answer = upstream.getresponse()
                self.send_response_only(answer.status)
                for header in answer.getheaders():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(answer.read())

        do_GET = do_POST = forward

    subprocess.run(SELF_SIGNED.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    with ThreadingHTTPServer((LOOPBACK, 0), Forwarder) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"https://{LOOPBACK}:{server.server_port}"
        server.shutdown()


def test_cookies_are_secure_and_every_redirect_stays_on_tls(site, backend, proxy, passwords, tmp_path):
    trusting = ssl.create_default_context(cafile=tmp_path / "cert.pem")
    person = Visitor(site)
    with httpx.Client(
        base_url=proxy, verify=trusting, follow_redirects=True, trust_env=False, timeout=60
    ) as client:
        person.client = client
        person.open("language", to="en")
        arrived = person.sign_in("viewer", passwords["viewer"], next="/console/sellers")

        assert str(arrived.response.url) == f"{proxy}/console/sellers"
        assert {cookie.name: cookie.secure for cookie in client.cookies.jar} == {
            "settlement_language": True,
            "settlement_session": True,
            "settlement_visitor": True,
        }
        in_the_clear = client.get(f"http://{LOOPBACK}:{backend}/console/", follow_redirects=False)
        assert ("cookie" in in_the_clear.request.headers, in_the_clear.status_code) == (False, 303)
        assert person.signed_in
