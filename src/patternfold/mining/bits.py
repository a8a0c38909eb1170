"""Sets of small numbers as arrays of 64-bit words."""

import numpy as np

from patternfold.core.jit import bare_helper, lowest_bit, popcount
from patternfold.mining.primitives import at


@bare_helper
def has(words: np.ndarray, member: int) -> int:
    return words[at(member >> 6)] >> (member & 63) & 1


@bare_helper
def add(words: np.ndarray, member: int) -> None:
    words[at(member >> 6)] |= np.int64(1) << (member & 63)


@bare_helper
def remove(words: np.ndarray, member: int) -> None:
    words[at(member >> 6)] &= ~(np.int64(1) << (member & 63))


@bare_helper
def fill(words: np.ndarray, n_words: int, members: np.ndarray) -> None:
    """Make the set hold just `members`."""
    for i in range(n_words):
        words[i] = 0
    for member in members:
        add(words, member)


@bare_helper
def count_common(first: np.ndarray, second: np.ndarray, n_words: int) -> int:
    total = 0
    for i in range(n_words):
        total += popcount(first[i] & second[i])
    return total


@bare_helper
def list_members(words: np.ndarray, n_words: int, out: np.ndarray) -> int:
    """Write the members in ascending order, and count them."""
    n = 0
    for i in range(n_words):
        word = words[i]
        while word:
            out[at(n)] = 64 * i + lowest_bit(word)
            word &= word - 1
            n += 1
    return n
