"""Header blocks (RFC 7541), on the hpack library's tables.

That library's decoder takes longer than a whole answer may, and the tests hold this one to it.
"""

from typing import Final

from hpack.huffman_constants import REQUEST_CODES, REQUEST_CODES_LENGTH
from hpack.table import HeaderTable

from resolver.http2.frames import COMPRESSION_ERROR, Http2Error

Headers = list[tuple[bytes, bytes]]

MAX_HEADER_BYTES: Final = 16384
MAX_HEADERS: Final = 100
MAX_TABLE_BYTES: Final = 4096
ENTRY_OVERHEAD: Final = 32
END_OF_STRING: Final = 256

_STATIC: Final[Headers] = list(HeaderTable.STATIC_TABLE)
_NAME_INDEX: Final = {name: index for index, (name, _) in enumerate(_STATIC, 1)}
# A run of bits is held as a number with a 1 in front, which keeps its length.
_SYMBOLS: Final = {
    1 << length | code: symbol
    for symbol, (code, length) in enumerate(zip(REQUEST_CODES, REQUEST_CODES_LENGTH, strict=True))
}
# A state is the unfinished code so far. The first eight, all ones, may end a string as its padding.
_PADDING_STATES: Final = 8
_state_bits: Final = [(2 << ones) - 1 for ones in range(_PADDING_STATES)]
# By state and next byte: the next state and the text. Filled as needed, up to 256 states.
_steps: Final[list[list[tuple[int, bytes] | None]]] = [[None] * 256 for _ in _state_bits]


def header_block(*headers: tuple[bytes, bytes]) -> bytes:
    """Names must be in the static table. No field is indexed, so the block suits any connection."""
    return b"".join(
        [_integer(_NAME_INDEX[name], 15) + _integer(len(value), 127) + value for name, value in headers]
    )


def _integer(value: int, mask: int) -> bytes:
    if value < mask:
        return bytes([value])
    octets = [mask]
    value -= mask
    while value > 127:
        octets.append(value & 127 | 128)
        value >>= 7
    return bytes([*octets, value])


def _damaged() -> Http2Error:
    return Http2Error(COMPRESSION_ERROR, "the headers are damaged or too large")


def _read_integer(block: bytes, offset: int, value: int) -> tuple[int, int]:
    """Reads the rest of an integer whose prefix was full."""
    for shift in (0, 7, 14):
        octet = block[offset]
        offset += 1
        value += (octet & 127) << shift
        if octet < 128:
            return value, offset
    raise _damaged()


def _read_string(block: bytes, offset: int) -> tuple[bytes, int]:
    first = block[offset]
    length = first & 127
    offset += 1
    if length == 127:
        length, offset = _read_integer(block, offset, 127)
    end = offset + length
    if end > len(block):
        raise _damaged()
    if first < 128:
        return block[offset:end], end
    text = b""
    state = 0
    for octet in block[offset:end]:
        state, more = _steps[state][octet] or _learn_step(state, octet)
        text += more
    if state >= _PADDING_STATES:
        raise _damaged()
    return text, end


def _learn_step(state: int, octet: int) -> tuple[int, bytes]:
    bits = _state_bits[state]
    text = b""
    for shift in range(7, -1, -1):
        bits = bits << 1 | octet >> shift & 1
        symbol = _SYMBOLS.get(bits)
        if symbol == END_OF_STRING:
            raise _damaged()
        if symbol is not None:
            text += bytes([symbol])
            bits = 1
    if bits not in _state_bits:
        _state_bits.append(bits)
        _steps.append([None] * 256)
    step = _steps[state][octet] = (_state_bits.index(bits), text)
    return step


class Decoder:
    __slots__ = ("_capacity", "_size", "_table")

    def __init__(self) -> None:
        self._table = _STATIC.copy()  # Then the dynamic entries, newest first.
        self._size = 0
        self._capacity = MAX_TABLE_BYTES

    def decode(self, block: bytes) -> Headers:
        """Raises Http2Error."""
        table = self._table
        headers: Headers = []
        offset = 0
        end = len(block)
        try:
            while offset < end:
                first = block[offset]
                offset += 1
                if 128 < first < 255:
                    header = table[first - 129]
                else:
                    mask = 127 if first > 127 else 63 if first > 63 else 31 if first > 31 else 15
                    index = first & mask
                    if index == mask:
                        index, offset = _read_integer(block, offset, mask)
                    if first == 128 or (mask == 31 and (headers or index > MAX_TABLE_BYTES)):
                        raise _damaged()
                    if mask == 31:
                        self._capacity = index
                        self._evict()
                        continue
                    if mask == 127:
                        header = table[index - 1]
                    else:
                        name, offset = (table[index - 1][0], offset) if index else _read_string(block, offset)
                        value, offset = _read_string(block, offset)
                        header = (name, value)
                        if mask == 63:
                            self._remember(header)
                headers.append(header)
        except IndexError:
            raise _damaged() from None
        # Indexed fields share their bytes, so the count and the block's own length bound the memory.
        if len(headers) > MAX_HEADERS:
            raise _damaged()
        return headers

    def _remember(self, header: tuple[bytes, bytes]) -> None:
        self._table.insert(len(_STATIC), header)
        self._size += len(header[0]) + len(header[1]) + ENTRY_OVERHEAD
        self._evict()

    def _evict(self) -> None:
        while self._size > self._capacity:
            name, value = self._table.pop()
            self._size -= len(name) + len(value) + ENTRY_OVERHEAD
