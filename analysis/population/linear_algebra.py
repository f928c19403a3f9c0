"""Compiled linear algebra on one small matrix for each person.

People are the last axis of every array. Their matrices are too small for LAPACK, but a loop over people
vectorises.
"""

import math

import numpy as np
from numba import njit

from hazardlab.analysis.model import Floats

MIN_PIVOT = 1e-30

# Without fastmath, a process that compiles a function and one that loads it round alike. Numba's cache
# watches only a function's own file: after an edit to one that other files call, delete __pycache__.
compiled = njit(cache=True, nogil=True, error_model="numpy")


@compiled
def factorise(matrices: Floats) -> float:
    """Overwrites each lower triangle with its Cholesky factor. Returns the sum of the log-determinants."""
    size, _, person_count = matrices.shape
    rest, root_determinants = np.empty(person_count), np.ones(person_count)
    for i in range(size):
        for j in range(i + 1):
            for person in range(person_count):
                rest[person] = matrices[i, j, person]
            for k in range(j):
                for person in range(person_count):
                    rest[person] -= matrices[i, k, person] * matrices[j, k, person]
            for person in range(person_count if j < i else 0):
                rest[person] /= matrices[j, j, person]
            for person in range(person_count if j == i else 0):
                rest[person] = math.sqrt(max(rest[person], MIN_PIVOT))
                root_determinants[person] *= rest[person]
            for person in range(person_count):
                matrices[i, j, person] = rest[person]
    total = 0.0
    for root_determinant in root_determinants:
        total += 2 * math.log(root_determinant)
    return total


@compiled
def solve_lower(factors: Floats, columns: Floats) -> Floats:
    """`columns` is columns × rows × people, and so is the result."""
    column_count, size, person_count = columns.shape
    solution, rest, inverse = np.empty(columns.shape), np.empty(person_count), np.empty(person_count)
    for i in range(size):
        for person in range(person_count):
            inverse[person] = 1 / factors[i, i, person]
        for column in range(column_count):
            for person in range(person_count):
                rest[person] = columns[column, i, person]
            for j in range(i):
                for person in range(person_count):
                    rest[person] -= factors[i, j, person] * solution[column, j, person]
            for person in range(person_count):
                solution[column, i, person] = rest[person] * inverse[person]
    return solution


@compiled
def invert(factors: Floats) -> Floats:
    """The inverses of the matrices that have these Cholesky factors."""
    size, _, person_count = factors.shape
    inverse, rest = np.empty(factors.shape), np.empty(person_count)
    for j in range(size - 1, -1, -1):
        for i in range(size - 1, j - 1, -1):
            for person in range(person_count):
                rest[person] = 1 / factors[j, j, person] if i == j else 0.0
            for k in range(j + 1, size):
                for person in range(person_count):
                    rest[person] -= factors[k, j, person] * inverse[i, k, person]
            for person in range(person_count):
                rest[person] /= factors[j, j, person]
            for person in range(person_count):
                inverse[i, j, person] = rest[person]
            for person in range(person_count):
                inverse[j, i, person] = rest[person]
    return inverse


@compiled
def multiply(matrices: Floats, vectors: Floats, is_transposed: bool = False) -> Floats:
    products = np.zeros(vectors.shape)
    for i in range(len(vectors)):
        for j in range(len(vectors)):
            row, column = (j, i) if is_transposed else (i, j)
            for person in range(vectors.shape[1]):
                products[i, person] += matrices[row, column, person] * vectors[j, person]
    return products


@compiled
def copy_into(target: Floats, source: Floats) -> None:
    """`target[:] = source`, which takes Numba seconds to compile."""
    for index in np.ndindex(source.shape):
        target[index] = source[index]
