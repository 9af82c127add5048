"""Running sums that keep their accuracy over any number of rounds."""

import math

import numpy as np
from numpy.typing import NDArray

from onlinegym.arguments import Array
from onlinegym.compiler import kernel

Rounds = NDArray[np.int64]  # increasing round numbers, counted from 1

SCRAMBLER = 0x5851F42D4C957F2D  # Knuth's multiplier; products wrap at 64 bits
CURVE_POINTS = 1000  # as many as TensorBoard shows


def curve_rounds(horizon: int) -> Rounds:
    """Evenly spaced, and ending with the last."""
    points = min(horizon, CURVE_POINTS)
    return np.arange(1, points + 1) * horizon // points


@kernel(long=True, reorder=False)
def _accumulate(
    terms: Array, first: int, carry: Array, rounds: Rounds, due: int, out: Array, checksum: int
) -> tuple[int, int]:
    """Knuth's error-free sum: `lost` gathers what each addition rounds away."""
    total, lost, start = carry[0], carry[1], 0
    while start < len(terms):
        reading = due < len(rounds) and rounds[due] <= first + len(terms)
        stop = rounds[due] - first if reading else len(terms)
        for term in terms[start:stop]:
            rounded = total + term
            taken = rounded - total
            lost += (total - (rounded - taken)) + (term - taken)
            total = rounded
            bits = int(np.float64(term).view(np.int64))
            bits ^= bits >> 32  # products carry only upwards, so two changes of sign would cancel
            checksum = (checksum ^ bits) * SCRAMBLER
        if reading:
            out[due] = total + lost if math.isfinite(total) else total
            due += 1
        start = stop
    carry[0], carry[1] = total, lost
    return due, checksum


class Tally:
    """Sums one term a round, and notes the sum at the given rounds in `sums`.

    `checksum` is a hash of the terms, which does not depend on how they were split.
    """

    def __init__(self, rounds: Rounds) -> None:
        self.sums = np.full(len(rounds), np.nan)
        self._rounds, self._carry = rounds, np.zeros(2)
        self._seen = self._due = self.checksum = 0

    def add(self, terms: Array) -> None:
        if terms.dtype != np.float64 or not terms.flags.carray:  # so that one signature is compiled
            terms = np.array(terms, np.float64)
        state = self._seen, self._carry, self._rounds, self._due, self.sums
        self._due, self.checksum = _accumulate(terms, *state, self.checksum)
        self._seen += len(terms)

    def skip(self, rounds: int) -> None:
        """Add nothing for this many rounds."""
        self._seen += rounds
        due = int(np.searchsorted(self._rounds, self._seen, side="right"))
        total, lost = self._carry
        self.sums[self._due : due], self._due = total + lost if math.isfinite(total) else total, due
