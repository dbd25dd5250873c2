"""Reading a JPEG's Huffman codes one at a time (ITU T.81, annex C and F.2.2)."""

from lesionfast_kernels.arrays import Bytes1, Out, Pairs1
from lesionfast_kernels.compiler import at, inline, kernel
from lesionfast_kernels.intrinsics import peek_bits

LONGEST_CODE = 16
#: Codes of up to this many bits are found by one look-up.
WINDOW = 12
_SHORT_ENTRIES = 1 << WINDOW
#: Longer codes follow each other, and each of at most 256 covers at most 8 patterns of 16 bits.
_LONG_ENTRIES = 256 << (LONGEST_CODE - WINDOW - 1)
#: A code table holds the short codes, the long ones, a zero, and the first long code's window.
_FIRST_LONG = _SHORT_ENTRIES + _LONG_ENTRIES + 1
CODE_TABLE_SIZE = _FIRST_LONG + 1

BLOCK_SIZE = 64
#: The AC symbol for sixteen zeros. Any other without value bits ends the block.
SIXTEEN_ZEROS = 0xF0


@kernel
def build_codes(definition: Bytes1, codes: Out[Pairs1]) -> bool:
    """Fill a code table from a file's 16 counts and its symbols; False if they make no code.

    An entry is a code's length times 256 plus its symbol, or zero where no code begins.
    The caller checks that there are as many symbols as counted, and at most 256.
    """
    codes[:] = 0
    pattern = 0  # The next code, padded with zeros to 16 bits.
    first_long = 0
    symbol = LONGEST_CODE
    for length in range(1, LONGEST_CODE + 1):
        span = 1 << (LONGEST_CODE - length)
        for _ in range(definition[length - 1]):
            if pattern + span >= 1 << LONGEST_CODE:  # The code of all ones is reserved.
                return False
            entry = length << 8 | definition[symbol]
            if length <= WINDOW:
                codes[pattern >> 4 : (pattern + span) >> 4] = entry
                first_long = pattern + span
            else:
                place = _SHORT_ENTRIES + pattern - first_long
                codes[place : place + span] = entry
            pattern += span
            symbol += 1
    codes[_FIRST_LONG] = first_long >> 4
    return True


@inline
def code_of(codes: Pairs1, pattern: int) -> tuple[int, int]:
    """The length and the symbol of the code that begins 16 bits. The length is 0 if none does."""
    entry = codes[at(pattern >> 4)]
    if not entry:  # Short codes fill the table from its start, so this is not before the long ones.
        beyond = pattern - (int(codes[_FIRST_LONG]) << 4)
        entry = codes[at(_SHORT_ENTRIES + min(beyond, _LONG_ENTRIES))]
    return int(entry) >> 8, int(entry) & 0xFF


@inline
def read_code(codes: Pairs1, stream: Bytes1, position: int) -> tuple[int, int]:
    """`code_of` the bits at a position."""
    return code_of(codes, peek_bits(stream, position, LONGEST_CODE))


@inline
def signed_value(bits: int, size: int) -> int:
    """The number that `size` value bits stand for: negative if the first is 0 (figure F.12)."""
    return bits if 2 * bits >= 1 << size else bits - (1 << size) + 1


@inline
def read_value(stream: Bytes1, position: int, size: int) -> int:
    """The `signed_value` of up to 16 bits at a position."""
    return signed_value(peek_bits(stream, position, 16) >> (16 - size), size)
