"""Whether a video file is shorter than its container says, which proves that it was cut.

A stated duration proves less: it may be that of a longer sound track, or be absent.
"""

import struct
from pathlib import Path
from typing import BinaryIO

_MP4_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"free", b"wide", b"skip")
_MP4_BOXES = (*_MP4_FIRST_BOXES, b"moof")
_MATROSKA, _SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
_ASF = bytes.fromhex("3026b2758e66cf11a6d900aa0062ce6c")
_ASF_DATA = bytes.fromhex("3626b2758e66cf11a6d900aa0062ce6c")
_TRANSPORT_SYNC, _TRANSPORT_PACKET = b"\x47", 188
_START_CODE = b"\0\0\1"
_PACK, _PROGRAM_END = _START_CODE + b"\xba", _START_CODE + b"\xb9"
_OGG_PAGE, _OGG_HEADER, _OGG_LAST_PAGE = b"OggS\0", 27, 4
_TAIL_BYTES = 1 << 18  # a few of the longest packets or pages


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
            return _matroska_end(stream, size) > size
        if head.startswith(b"GIF8"):
            stream.seek(max(size - _TAIL_BYTES, 0))
            return not stream.read().rstrip(b"\0\r\n").endswith(b"\0;")
        if head.startswith(_ASF):
            return _asf_end(stream, int.from_bytes(head[16:24], "little"), size) > size
        if head.startswith((_PACK, _OGG_PAGE)):
            stream.seek(max(size - _TAIL_BYTES, 0))
            is_cut = _ends_inside_a_packet if head.startswith(_PACK) else _lacks_the_last_page
            return is_cut(stream.read())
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


def _matroska_end(stream: BinaryIO, size: int) -> int:
    """The end of the segment, or where a live recording states none, that of its last element."""
    end = 0
    while True:
        stream.seek(min(end, size))
        header = stream.read(12)
        if not header or header[0] < 0x10:  # no element begins so
            return end
        start = 9 - header[0].bit_length()  # both fields tell their width by their leading zeros
        width = 9 - header[start].bit_length() if start < len(header) else 1
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(header[start : start + width]) & unknown
        end += start + width + (0 if length == unknown else length)
        if width > 8 or (header.startswith(_SEGMENT) and length != unknown):
            return end


def _asf_end(stream: BinaryIO, header_length: int, size: int) -> int:
    """The end of the data object, which follows the header."""
    stream.seek(min(header_length, size))
    data = stream.read(24)
    return header_length + (int.from_bytes(data[16:], "little") if data[:16] == _ASF_DATA else 0)


def _ends_inside_a_packet(tail: bytes) -> bool:
    """Follows the packets of an MPEG program stream from its last pack."""
    position = tail.rfind(_PACK)
    if position < 0:
        return False
    header = tail[position : position + 14].ljust(14, b"\0")
    position += 14 + (header[13] & 7) if header[4] >> 6 == 1 else 12  # MPEG-2, or MPEG-1
    while tail.startswith(_START_CODE, position) and not tail.startswith(_PROGRAM_END, position):
        position += 6 + int.from_bytes(tail[position + 4 : position + 6])
    return position > len(tail) or tail[position:] in (_START_CODE[:1], _START_CODE[:2])


def _lacks_the_last_page(tail: bytes) -> bool:
    """A whole Ogg file ends with a whole page that is marked as its stream's last."""
    start = tail.rfind(_OGG_PAGE)
    if start < 0 or len(page := tail[start:]) < _OGG_HEADER:
        return True
    body = _OGG_HEADER + page[_OGG_HEADER - 1]
    return not page[5] & _OGG_LAST_PAGE or body + sum(page[_OGG_HEADER:body]) > len(page)
