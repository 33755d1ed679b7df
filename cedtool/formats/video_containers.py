"""Whether a video file is shorter than its container says, which proves that it was cut.

A stated duration proves less: it may be that of a longer sound track, or be absent.
"""

import struct
from pathlib import Path
from typing import BinaryIO

_MP4_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"free", b"wide", b"skip")
_MP4_BOXES = (*_MP4_FIRST_BOXES, b"moof")
_MATROSKA = b"\x1a\x45\xdf\xa3"
_ASF = bytes.fromhex("3026b2758e66cf11a6d900aa0062ce6c")
_ASF_DATA = bytes.fromhex("3626b2758e66cf11a6d900aa0062ce6c")
_TRANSPORT_SYNC, _TRANSPORT_PACKET = b"\x47", 188


def is_cut_short(path: Path) -> bool:
    """False also for containers that state no size."""
    size = path.stat().st_size
    with path.open("rb") as stream:
        head = stream.read(512)
        if head[4:8] in _MP4_FIRST_BOXES:
            return _mp4_end(stream) > size
        if head.startswith(b"RIFF"):
            return _avi_end(stream) > size
        if head.startswith(_MATROSKA):
            return _matroska_end(head) > size
        if head.startswith(_ASF):
            return _asf_end(stream, int.from_bytes(head[16:24], "little"), size) > size
    for prefix in (0, 4):  # camcorders put a time code before each transport packet
        packet = _TRANSPORT_PACKET + prefix
        if head[prefix::packet] == 3 * _TRANSPORT_SYNC:
            return size % packet != 0
    return False


def _mp4_end(stream: BinaryIO) -> int:
    """Where the last box of pictures or of their index ends. Cameras append other things."""
    position = end = 0
    size = stream.seek(0, 2)
    while position + 16 <= size:
        stream.seek(position)
        length, name, long_length = struct.unpack(">I4sQ", stream.read(16))
        length = long_length if length == 1 else length
        if length < 8:  # 0 means "to the end of the file"
            break
        position += length
        if name in _MP4_BOXES:
            end = position
    return end


def _avi_end(stream: BinaryIO) -> int:
    """A file over 1 GB is a chain of RIFF chunks; one written to a pipe has no length."""
    end = 0
    while True:
        stream.seek(end + end % 2)
        header = stream.read(8)
        length = int.from_bytes(header[4:], "little")
        if not header.startswith(b"RIFF") or length in (0, 0xFFFFFFFF):
            return end
        end += end % 2 + 8 + length


def _matroska_end(head: bytes) -> int:
    """The end of the second element, the segment. A length of all ones means "unknown"."""
    end = 0
    for _ in range(2):
        start = end + 4
        if start >= len(head):
            return 0
        width = 9 - head[start].bit_length()
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(head[start : start + width]) & unknown
        if length == unknown:
            return 0
        end = start + width + length
    return end


def _asf_end(stream: BinaryIO, header_length: int, size: int) -> int:
    """The end of the data object, which follows the header."""
    stream.seek(min(header_length, size))
    data = stream.read(24)
    return header_length + (int.from_bytes(data[16:], "little") if data[:16] == _ASF_DATA else 0)
