"""The look-up tables for a scan's Huffman codes. Most files share theirs, so they are kept."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lesionfast.files.jpeg.header import damaged
from lesionfast_kernels import jpeg_automaton, jpeg_huffman
from lesionfast_kernels.jpeg_automaton import SHARED_TABLES, STATES, TABLES_PER_PAIR, WINDOWS

#: Each kept set of tables takes about 200 kB.
_KEPT = 8


class Automaton(NamedTuple):
    """All that the kernels need to index a sequential scan. Rows go by pair of Huffman tables."""

    transitions: NDArray[np.int64]
    skips: NDArray[np.uint16]
    differences: NDArray[np.int16]
    #: A DC row and an AC row for each pair.
    codes: NDArray[np.uint16]


def code_tables(definitions: list[bytes]) -> NDArray[np.uint16]:
    """A row for each Huffman table, from its counts and symbols."""
    codes = np.empty((len(definitions), jpeg_huffman.CODE_TABLE_SIZE), np.uint16)
    for definition, row in zip(definitions, codes, strict=True):
        if not jpeg_huffman.build_codes(np.frombuffer(definition, np.uint8), row):
            raise damaged("a Huffman table is invalid")
    return codes


@functools.lru_cache(maxsize=_KEPT)
def automaton(pairs: tuple[tuple[bytes, bytes], ...], blocks: tuple[int, ...]) -> Automaton:
    """For some pairs of a DC and an AC table, and the pair of each block in the MCU."""
    codes = code_tables([definition for pair in pairs for definition in pair])
    skips = np.empty((SHARED_TABLES + TABLES_PER_PAIR * len(pairs), WINDOWS), np.uint16)
    differences = np.empty((len(pairs), WINDOWS), np.int16)
    # With one pair, all blocks are alike, and lanes could never agree on where an MCU begins.
    transitions, skips[:SHARED_TABLES] = _transitions(blocks if len(pairs) > 1 else (0,))
    for pair in range(len(pairs)):
        first = SHARED_TABLES + TABLES_PER_PAIR * pair
        dc_codes = codes[2 * pair]
        jpeg_automaton.build_skips(dc_codes, codes[2 * pair + 1], skips[first:])
        jpeg_automaton.build_differences(dc_codes, differences[pair])
    return Automaton(transitions, skips.ravel(), differences, codes)


@functools.lru_cache(maxsize=_KEPT)
def _transitions(blocks: tuple[int, ...]) -> tuple[NDArray[np.int64], NDArray[np.uint16]]:
    transitions = np.empty((2, STATES), np.int64)
    shared_skips = np.empty((SHARED_TABLES, WINDOWS), np.uint16)
    jpeg_automaton.build_transitions(np.array(blocks), transitions, shared_skips)
    return transitions.ravel(), shared_skips
