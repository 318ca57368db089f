"""Members of the SuiteSparse collection that have a closed form, and so need no download."""

import itertools
import math
import re

import numpy as np
from scipy import sparse

from .limits import check_size

TREFETHEN = {20, 150, 200, 300, 500, 700, 2000, 20000}


def _block(rows: int, columns: int, fill: bool = False) -> sparse.csr_array:
    if fill:
        return sparse.csr_array(np.ones((rows, columns), np.int8))
    return sparse.csr_array((rows, columns), dtype=np.int8)


def mycielskian(order: int) -> sparse.csr_array:
    matrix = sparse.csr_array(np.array([[0, 1], [1, 0]], np.int8))
    for _ in range(order - 2):
        size = matrix.shape[0]
        # Every block is CSR, so they are joined without a detour through coordinates.
        blocks = [
            [matrix, matrix, _block(size, 1)],
            [matrix, _block(size, size), _block(size, 1, fill=True)],
            [_block(1, size), _block(1, size, fill=True), _block(1, 1)],
        ]
        matrix = sparse.block_array(blocks, format="csr")
    return matrix


def bibd(items: int, size: int) -> sparse.csr_array:
    """A row for each pair of items and a column for each subset that may hold it."""
    subsets = np.array(list(itertools.combinations(range(items), size)), np.int32)
    first, second = (subsets[:, side] for side in np.triu_indices(size, 1))
    rows = (first * (2 * items - first - 1) // 2 + second - first - 1).ravel()
    pointers = np.arange(len(subsets) + 1) * math.comb(size, 2)
    shape = math.comb(items, 2), len(subsets)
    return sparse.csc_array((np.ones(len(rows), np.int8), rows, pointers), shape).tocsr()


def trefethen(size: int) -> sparse.csr_array:
    """The pattern only: the diagonal, and the diagonals a power of two away."""
    powers = [2**power for power in range((size - 1).bit_length())]
    offsets = [0, *powers, *(-power for power in powers)]
    ones = [1.0] * len(offsets)
    return sparse.diags_array(ones, offsets=offsets, shape=(size, size), format="csr")


def construct(name: str) -> sparse.csr_array | None:
    if match := re.fullmatch(r"Mycielski/mycielskian([2-9]|1\d|20)", name):
        size, entries = 2, 2
        for _ in range(int(match[1]) - 2):
            size, entries = 2 * size + 1, 3 * entries + 2 * size
        check_size(name, size, size, entries)
        return mycielskian(int(match[1]))
    if match := re.fullmatch(r"JGD_BIBD/bibd_(17_8|18_9|19_9|20_10|22_8)", name):
        return bibd(*map(int, match[1].split("_")))
    match = re.fullmatch(r"JGD_Trefethen/Trefethen_(\d+)", name)
    return trefethen(int(match[1])) if match and int(match[1]) in TREFETHEN else None
