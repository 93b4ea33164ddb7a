"""What the two ends say to each other: frames, each a length and that many bytes."""

import json
import struct
import zlib
from typing import Any, BinaryIO, List

from . import names

_LENGTH = struct.Struct("!I")
# Any four letters of text read as a greater length than this.
_LONGEST = 128 * 1024 * 1024


class Closed(Exception):
    """The other end has stopped. It is no OSError, which would be taken for one file's problem."""

    def __init__(self, last_words: bytes = b"") -> None:
        super().__init__()
        self.last_words = last_words


class Frames:
    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._incoming = incoming
        self._outgoing = outgoing

    def write(self, data: bytes) -> None:
        try:
            self._outgoing.write(_LENGTH.pack(len(data)) + data)
        except OSError as error:
            raise Closed from error

    def flush(self) -> None:
        try:
            self._outgoing.flush()
        except OSError as error:
            raise Closed from error

    def read(self) -> bytes:
        header = self._read_exactly(_LENGTH.size)
        (length,) = _LENGTH.unpack(header)
        if length > _LONGEST:
            raise Closed(header + self._incoming.read(4096))
        return self._read_exactly(length) if length else b""

    def write_fields(self, *fields: str) -> None:
        """For what goes with each file, where JSON would take too long. None may hold a NUL."""
        self.write(names.encode("\0".join(fields)))

    def read_fields(self) -> List[str]:
        return names.decode(self.read()).split("\0")

    def write_packed(self, value: Any) -> None:
        """For a request or an answer, which may name every file."""
        self.write(zlib.compress(json.dumps(value).encode(), 1))

    def read_packed(self) -> Any:
        return json.loads(zlib.decompress(self.read()).decode())

    def _read_exactly(self, size: int) -> bytes:
        try:
            data = self._incoming.read(size)
        except OSError as error:
            raise Closed from error
        if len(data) < size:
            raise Closed
        return data
