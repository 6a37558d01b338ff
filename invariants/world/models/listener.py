"""One loopback port and the threads that serve it."""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

HOST = "127.0.0.1"


def loopback_socket() -> socket.socket:
    bound = socket.socket()
    bound.bind((HOST, 0))
    return bound


def hang_up(peer: socket.socket) -> None:
    """End a connection from any thread. Unlike `close`, this wakes the thread that is reading it."""
    with suppress(OSError):
        peer.shutdown(socket.SHUT_RDWR)


class Listener:
    """Each thread accepts a connection, serves it and accepts again, so a new connection costs no new thread."""

    def __init__(self, serve: Callable[[socket.socket, int], None], bound: socket.socket) -> None:
        self._serve, self._socket = serve, bound
        self._socket.listen(socket.SOMAXCONN)
        self.port: int = self._socket.getsockname()[1]
        self._lock = threading.Lock()
        self._threads: list[threading.Thread] = []
        self._peers: set[socket.socket] = set()
        self._idle = 0
        self._closed = False

    def start(self) -> None:
        with self._lock:
            self._add_thread()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            idle, self._idle = self._idle, 0
            for peer in self._peers:
                hang_up(peer)
        try:
            self._socket.shutdown(socket.SHUT_RDWR)
        except OSError:  # on macOS, only a connection wakes `accept`
            for _ in range(idle):
                socket.create_connection((HOST, self.port)).close()
        for thread in self._threads:
            thread.join()
        self._socket.close()

    def _add_thread(self) -> None:
        thread = threading.Thread(target=self._work, name="model-server", daemon=True)
        thread.start()
        self._threads.append(thread)
        self._idle += 1

    def _work(self) -> None:
        while True:
            try:
                peer, _ = self._socket.accept()
            except OSError:  # the client gave up first, or descriptors ran out for a moment
                if self._closed:
                    return
                time.sleep(0.001)
                continue
            with peer:
                if not self._serve_while_open(peer):
                    return

    def _serve_while_open(self, peer: socket.socket) -> bool:
        with self._lock:
            if self._closed:
                return False
            self._peers.add(peer)
            self._idle -= 1
            if not self._idle:
                self._add_thread()
        with suppress(OSError):  # the client went away
            try:
                self._serve(peer, self.port)
            finally:
                hang_up(peer)
        with self._lock:
            self._peers.remove(peer)
            if self._closed:
                return False
            self._idle += 1
            return True
