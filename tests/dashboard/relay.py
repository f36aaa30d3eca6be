"""A line to a server, on loopback, that can be cut and mended."""

import socket
import socketserver
import threading
from contextlib import suppress


class Relay(socketserver.ThreadingTCPServer):
    """While it is cut, it drops every connection."""

    daemon_threads = True

    def __init__(self, host, port):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self._target = self.server_address[1], (host, port)
        self._open, self._is_cut = [], False
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def finish_request(self, near, _):
        with socket.create_connection(self._target) as far:
            self._open += [near, far]
            if not self._is_cut:
                threading.Thread(target=_copy, args=[far, near], daemon=True).start()
                _copy(near, far)

    def cut(self):
        self._is_cut = True
        for end in self._open:
            _hang_up(end)

    def mend(self):
        self._is_cut = False

    def __exit__(self, *_):
        self.shutdown()
        self.cut()
        self.server_close()


def _copy(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    _hang_up(target)


def _hang_up(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
