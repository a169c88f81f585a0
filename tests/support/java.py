"""Runs a Java program, small and quick to start."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack

from tests.support.jars import KAFKA_LIBS

JVM_OPTIONS = (
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.apache.logging.log4j.level=WARN",
)

# Only the test process holds the other end of standard input, so the JVM ends even if that is killed.
EXEC_TIED_TO_STDIN = """
import os, signal, sys
program = os.getpid()
if os.fork() == 0:
    sys.stdin.read()
    if os.getppid() == program:
        os.kill(program, signal.SIGKILL)
    os._exit(0)
os.execvp(sys.argv[1], sys.argv[1:])
"""


def free_ports(count):
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


def write_properties(path, properties):
    path.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))


class JavaProcess:
    def __init__(self, main_class, *arguments, log, environment=None, classpath=KAFKA_LIBS / "*"):
        self._log = log
        java = ["java", *JVM_OPTIONS, "-cp", classpath, main_class, *arguments]
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", EXEC_TIED_TO_STDIN, *java],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                cwd=log.parent,
                env=os.environ | (environment or {}),
                start_new_session=True,
            )

    @property
    def pid(self):
        return self._process.pid

    @property
    def running(self):
        return self._process.poll() is None

    def wait(self):
        status = self._process.wait()
        self._process.stdin.close()
        return status

    def kill(self):
        self._process.kill()
        self.wait()

    def stop(self):
        self._process.terminate()
        self.wait()

    def log_tail(self):
        return self._log.read_text(errors="replace")[-3000:]
