"""A set of points is stored as bits: point `64 * word + bit` is that bit of that word.

The 64 points that share a word are called a group. Anything else that is known per point is laid
out to match, in an array of shape (groups, 64). A loop over a group has a fixed length and no
branches, so the compiler turns it into vector instructions.
"""

from collections.abc import Callable
from typing import Any, cast

from numba import int64
from numba.extending import intrinsic

from workbench.arrays import Ints
from workbench.jit import inline_step, step

WORD = 64


@intrinsic
def _popcount(_typing: Any, word: Any) -> Any:
    return int64(int64), lambda _context, builder, _signature, args: builder.ctpop(args[0])


count_bits = cast(Callable[[int], int], _popcount)
"""Count a word's set bits, in one instruction."""


@inline_step
def lowest_bit(word: int) -> int:
    """Return the position of a word's lowest set bit."""
    return count_bits(~word & (word - 1))


@step
def transpose(tile: Ints, transposed: Ints, scratch: Ints) -> None:
    """Transpose a tile of 64 by 64 bits, by swapping ever smaller squares across the diagonal.

    It takes six rounds of 32 swaps, where moving each bit alone would take 4,096 steps.
    """
    source, side, columns = tile, WORD // 2, 0xFFFFFFFF
    for turn in range(6):
        target = transposed if turn % 2 else scratch
        _swap_squares(source, target, side, columns)
        source, side = target, side // 2
        columns ^= columns << side


@inline_step
def _swap_squares(source: Ints, target: Ints, side: int, columns: int) -> None:
    # Interleaving the two halves puts the next round's partners 32 rows apart again, and six
    # such shuffles restore the order.
    for row in range(WORD // 2):
        upper, lower = source[row], source[row + WORD // 2]
        difference = ((upper >> side) ^ lower) & columns
        target[2 * row] = upper ^ (difference << side)
        target[2 * row + 1] = lower ^ difference
