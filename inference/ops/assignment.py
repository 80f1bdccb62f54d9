"""Optimal one-to-one assignment with a gate."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def solve_assignment(
    costs: np.ndarray, is_allowed: np.ndarray, unmatched_cost: float = 1e3
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of the cheapest pairing, in the order of the rows.

    Args:
        costs: (N, M) cost of each pair.
        is_allowed: (N, M) which pairs may be matched.
        unmatched_cost: The cost of forgoing a pair. The default maximises the number of pairs.
    """
    gated_costs = np.where(is_allowed, np.minimum(costs, unmatched_cost), unmatched_cost)
    rows, columns = linear_sum_assignment(gated_costs)
    is_matched = is_allowed[rows, columns]
    return rows[is_matched], columns[is_matched]
