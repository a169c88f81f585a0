"""Names are resolved by a stub, and every connection goes to the test's own receiver."""

import ssl
from datetime import UTC, datetime, timedelta
from threading import Event
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from standardwebhooks import Webhook

from settlement.adapters.webhooks.guard import AddressGuard, is_public
from settlement.application.feed.endpoints import new_secret
from settlement.domain.errors import Invalid
from tests.support.receivers import LOOPBACK, PUBLIC, Receiver, sender_to

SECRET = new_secret()
URL = "https://shop.test/hooks?v=1"


def send(sender, url, count=1, stopping=lambda: False):
    deliveries = [SimpleNamespace(id=n, event_id=f"e-{n}", body='{"name":"가게"}') for n in range(count)]
    return list(sender.send(url, [SECRET], deliveries, stopping).values())


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def secure(tmp_path):
    """A receiver with a certificate for shop.test, and a client's context that trusts it."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=shop.test"), timedelta(1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("shop.test")]), False)
    pem = builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM)
    (tmp_path / "pem").write_bytes(pem + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.load_cert_chain(tmp_path / "pem")
    with Receiver(server) as receiver:
        yield receiver, lambda: ssl.create_default_context(cadata=pem.decode())


def test_only_public_unicast_addresses_are_public():
    private = """0.0.0.0 10.0.0.1 100.64.0.1 127.0.0.2 169.254.1.1 172.16.0.1 192.0.0.8 192.168.0.1 198.18.0.1
        224.0.1.1 240.0.0.1 :: ::1 ::10.0.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: 2001::1 fc00::1
        fe80::1%lo fec0::1 ff0e::1"""
    assert list(filter(is_public, private.split())) == []
    assert all(map(is_public, [PUBLIC, "2400:1::1", f"64:ff9b::{PUBLIC}"]))


@pytest.mark.parametrize(
    ("urls", "why"),
    [
        ("http://shop.test http://shop.internal.shop.test", "https://"),
        (
            "https://10.0.0.1 https://[::1]/ https://LocalHost./ https://a.localhost",
            "not on a public address",
        ),
        ("https://shop.internal@shop.test https://a:b@shop.test", "password"),
        (
            "shop.test ftp://shop.test https:// https://shop.test:99999 https://가게.test https://[x]",
            "must look",
        ),
        ("https://2130706433 https://0x7f.1 https://127.1 https://a..test https://a.test\\b", "must look"),
    ],
)
def test_a_url_that_could_never_be_called_is_refused_at_once(urls, why):
    guard = AddressGuard(["Shop.Internal"])
    assert guard.host_of("http://shop.internal:8080/a") == "shop.internal"
    for url in urls.split():
        with pytest.raises(Invalid, match=why):
            guard.host_of(url)


def test_it_connects_to_the_address_that_it_checked_and_checks_again_next_time(secure):
    receiver, tls = secure
    found = iter([[PUBLIC], [LOOPBACK], [PUBLIC, "10.0.0.1"]])
    sender, asked = sender_to(receiver, lambda host: next(found), private=(), tls=tls)

    answers = [send(sender, URL)[0].text for _ in range(3)]

    assert answers == ["HTTP 200", *["shop.test is not on a public address"] * 2]
    assert asked == [(PUBLIC, 443)]
    (call,) = receiver.calls
    assert (call.path, call.headers["host"]) == ("/hooks?v=1", "shop.test")
    assert Webhook(SECRET).verify(call.body, dict(call.headers)) == {"name": "가게"}


def test_a_certificate_must_be_trusted_and_for_the_name(secure):
    receiver, tls = secure
    for url, trust in (URL, {}), ("https://other.test", {"tls": tls}):
        assert "TLS" in send(sender_to(receiver, lambda host: [PUBLIC], **trust)[0], url)[0].text
    assert receiver.calls == []


def test_a_host_that_is_no_longer_listed_is_not_called(receiver):
    sender, asked = sender_to(receiver, private=())
    assert (send(sender, receiver.url)[0].text, asked) == ("must start with https://", [])


def test_no_redirect_is_followed_and_no_proxy_is_used(receiver, monkeypatch):
    for name in "http_proxy", "https_proxy", "all_proxy":
        monkeypatch.setenv(name, receiver.url)
    monkeypatch.setenv("no_proxy", "")
    moved = f"HTTP/1.0 307 \r\nlocation: {receiver.url}/moved\r\nretry-after: 90\r\n\r\n".encode()
    receiver.answer = lambda call: call.wfile.write(moved) and None
    sender, asked = sender_to(receiver, private=["shop.test"])

    (answer,) = send(sender, "http://shop.test/hooks")

    assert (answer.accepted, answer.status, answer.retry_after) == (False, 307, timedelta(seconds=90))
    assert (asked, [call.path for call in receiver.calls]) == ([(LOOPBACK, 80)], ["/hooks"])


@pytest.mark.parametrize(
    ("start", "more", "timeout", "text"),
    [
        (b"HTTP/1.0 200 \r\n\r\n", b"x" * 50_000, 3600, "HTTP 200"),
        (b"HTTP/1.0 200 \r\nslow: ", b"x", 0.2, "no answer came in time"),
    ],
    ids=["endless body", "dripping header"],
)
def test_an_answer_is_bounded_in_size_and_time(receiver, start, more, timeout, text):
    def answer(call):
        call.wfile.write(start)
        while not receiver.closing.wait(0.01):
            call.wfile.write(more)

    receiver.answer = answer
    assert send(sender_to(receiver, timeout=timeout)[0], receiver.url)[0].text == text


def test_a_look_up_that_hangs_is_not_waited_for(receiver):
    sender, _ = sender_to(receiver, lambda host: receiver.closing.wait() and [], timeout=0.1)
    assert send(sender, URL)[0].text == "no answer came in time"


def test_a_round_ends_early_when_all_fails_or_the_worker_stops(receiver):
    receiver.answer = lambda call: 500
    sender, _ = sender_to(receiver, timeout=3600)
    assert len(send(sender, receiver.url, 1000)) == 64

    stop = Event()
    receiver.answer = lambda call: stop.set() or (receiver.closing.wait() and None)
    assert send(sender, receiver.url, stopping=stop.is_set) == []
