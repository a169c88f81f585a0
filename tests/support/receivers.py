"""A webhook receiver on loopback, and a network that can reach nothing else."""

import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import httpcore

from settlement.adapters.webhooks.sender import HttpWebhookSender

LOOPBACK = "127.0.0.1"
PUBLIC = "11.22.33.44"  # only ever a label: `OwnServerOnly` dials nothing but its receiver


class Receiver(ThreadingHTTPServer):
    """`answer(call)` gives a status, or writes the answer itself to `call.wfile`."""

    request_queue_size = 128

    def __init__(self, tls=None):
        self.calls, self.answer, self.closing = [], lambda call: 200, Event()
        super().__init__((LOOPBACK, 0), _Call)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http://{LOOPBACK}:{self.server_port}"
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Call(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["content-length"]))
        self.event = json.loads(self.body)
        self.server.calls.append(self)
        with suppress(OSError):
            if status := self.server.answer(self):
                self.wfile.write(b"HTTP/1.0 %d \r\n\r\n" % status)


class OwnServerOnly(httpcore.AnyIOBackend):
    """Notes the address that was asked for, and connects to the test's receiver whatever it was."""

    def __init__(self, receiver):
        self.asked, self._port = [], receiver.server_port

    async def connect_tcp(self, host, port, *_, **__):
        self.asked.append((host, port))
        return await super().connect_tcp(LOOPBACK, self._port)


def sender_to(receiver, resolve=lambda host: [LOOPBACK], private=(LOOPBACK,), timeout=15, **more):
    network = OwnServerOnly(receiver)
    return HttpWebhookSender(private, timeout, resolve, network, **more), network.asked
