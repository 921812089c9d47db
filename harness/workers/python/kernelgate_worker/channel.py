"""JSON messages over a socket, each after its length in four bytes."""

from __future__ import annotations

import json
import socket
import struct
from typing import Any

Message = dict[str, Any]
_LENGTH = struct.Struct("=I")
_MOST_DESCRIPTORS = 4


class Channel:
    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._socket.set_inheritable(False)

    def receive(self) -> Message | None:
        """The next request, with its descriptors under "fds"; None once the gate has gone."""
        header, descriptors, _, _ = socket.recv_fds(self._socket, _LENGTH.size, _MOST_DESCRIPTORS)
        if not header:
            return None
        body = bytearray(_LENGTH.unpack(header)[0])
        missing = memoryview(body)
        while missing:
            count = self._socket.recv_into(missing)
            if not count:
                return None
            missing = missing[count:]
        return {**json.loads(body), "fds": descriptors}

    def send(self, message: Message) -> None:
        body = json.dumps(message, ensure_ascii=False).encode(errors="replace")
        self._socket.sendall(_LENGTH.pack(len(body)) + body)

    def close(self) -> None:
        self._socket.close()
