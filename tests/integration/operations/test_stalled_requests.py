"""Callers that begin a request and do not finish it."""

import resource
import socket
import time
from contextlib import ExitStack, suppress
from http.client import HTTPResponse
from select import POLLIN, poll

import pytest

from settlement.entrypoints.api.auth import KEYED_CALLS, MAX_BODY_BYTES, SIGN_INS, WEBHOOK_CALLS
from tests.support.patience import PATIENCE_SECONDS, eventually

WEBHOOK = "/v1/webhooks/sandbox"


def head(path, length, *headers):
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", f"Content-Length: {length}", *headers]
    return "\r\n".join([*lines, "", ""]).encode()


def answer(connection):
    response = HTTPResponse(connection)
    response.begin()
    response.read()
    return response


def answered(connections):
    return [each for each in connections if has_news(each)]


def has_news(connection, seconds=0):
    watch = poll()
    watch.register(connection, POLLIN)
    return bool(watch.poll(seconds * 1000))


def is_closed(connection):
    try:
        return connection.recv(1) == b""
    except ConnectionResetError:
        return True


@pytest.fixture
def call():
    with ExitStack() as stack:

        def call(server, data=b""):
            address = "127.0.0.1", server.port
            connection = stack.enter_context(socket.create_connection(address, PATIENCE_SECONDS))
            connection.sendall(data)
            return connection

        yield call


@pytest.fixture
def patient(environment, capped_api):
    environment.setenv("SETTLEMENT_REQUEST_TIMEOUT_SECONDS", "60")
    return capped_api


def assert_serves(server):
    for path in ("/healthz", "/readyz", "/metrics", "/v1/contracts", "/console/sign-in"):
        assert server.client.get(path).status_code == 200, path


def test_stalled_strangers_are_capped_and_crowd_nobody_else_out(patient, call):
    server = patient()
    assert_serves(server)
    before = server.peak_mb()
    almost_whole = head(WEBHOOK, MAX_BODY_BYTES) + b"x" * (MAX_BODY_BYTES - 1)
    webhooks = [call(server, almost_whole) for _ in range(150)]
    form = head("/console/sign-in", 9, "Content-Type: application/x-www-form-urlencoded")
    sign_ins = [call(server, form) for _ in range(SIGN_INS.max_in_progress + 1)]

    eventually(lambda: len(answered(webhooks)) == 150 - WEBHOOK_CALLS.max_in_progress and answered(sign_ins))
    refusals = [answer(each) for each in answered(webhooks + sign_ins)]
    assert {(each.status, each.getheader("Retry-After")) for each in refusals} == {(503, "1")}
    assert_serves(server)
    assert server.peak_mb() - before < 150

    for connection in webhooks + sign_ins:
        connection.close()
    eventually(lambda: server.client.post(WEBHOOK, content=b"{}").status_code != 503)
    assert server.process.terminate() == 0
    assert server.tracebacks() == []


def test_keyed_calls_are_capped_too_but_never_the_probes(patient, call):
    server = patient()
    stalled = head("/v1/sales/batch", 9, f"Authorization: {server.client.headers['Authorization']}")
    calls = [call(server, stalled) for _ in range(KEYED_CALLS.max_in_progress + 1)]
    [refused] = eventually(lambda: answered(calls))
    assert answer(refused).status == 503
    assert (
        server.client.post("/v1/orders", json={}).status_code == 422
    )  # a shop's calls have places of their own
    assert [server.client.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]


def test_silent_connections_cannot_use_up_the_open_files(patient, call):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard))  # for the server to inherit
    try:
        server = patient()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    silent = []
    for _ in range(6):
        silent += [call(server, b"GET / HT") for _ in range(50)]
        assert answer(call(server, b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")).status == 200
    assert_serves(server)
    assert has_news(silent[0])
    assert not has_news(silent[-1])


def test_every_kind_of_stall_meets_its_deadline(environment, capped_api, call):
    environment.setenv("SETTLEMENT_REQUEST_TIMEOUT_SECONDS", "2")
    server = capped_api()
    key = f"Authorization: {server.client.headers['Authorization']}"
    in_headers = [call(server), call(server, b"POST /v1/sales HTTP/1.1\r\nHo")]
    in_headers.append(call(server, b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"))
    assert answer(in_headers[-1]).status == 200
    in_headers[-1].sendall(b"GET /he")
    in_body = [
        call(server, head(path, 9, key, "Content-Type: application/x-www-form-urlencoded") + b"x")
        for path in (WEBHOOK, "/v1/sales", "/v1/sales/file", "/console/sign-in")
    ]
    endless_header = call(server, b"GET / HTTP/1.1\r\nCookie: " + b"x" * 70_000)
    assert answer(endless_header).status == 400
    assert [answer(each).status for each in in_body] == [408] * 4
    assert all(map(is_closed, in_headers + in_body))

    # A byte now and then keeps a key holder's upload going, but not a stranger's request.
    upload, webhook = call(server, head("/v1/sales/file", 12, key)), call(server, head(WEBHOOK, 99))
    header = call(server, b"GET / HTTP/1.1\r\nCookie: ")
    for _ in range(12):
        time.sleep(0.25)
        for connection in (upload, webhook, header):
            if not has_news(connection):
                with suppress(ConnectionError):
                    connection.sendall(b"x")
    assert has_news(webhook, 1)
    assert has_news(header, 1)
    assert (answer(upload).status, answer(webhook).status) == (422, 408)
    assert server.process.terminate() == 0
    assert server.tracebacks() == []
