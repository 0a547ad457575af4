"""The settings of `linear_sum_assignment`, and its reference form.

ffi/linear_sum_assignment/problem.h has the method, and this makes the same choices. An exported
loop cannot hold another, so each turn either reaches on from one task or passes one task on.
"""

import math
from dataclasses import dataclass

import numpy as np

from xla_ops.extend.arrays import INDEX, Array, Arrays, Dim, Namespace
from xla_ops.extend.checks import FLOAT_TYPES, bad_argument, bad_shape
from xla_ops.extend.operator import Bound, Settings

OP = "linear_sum_assignment"


@dataclass(unsafe_hash=True)
class Matching(Settings):
    maximize: bool
    cost_limit: float | None
    has_valid_rows: bool
    has_valid_columns: bool
    pairs: Dim

    def limit_beside(self, dtype: str) -> float:
        """Rounded as a comparison with such costs would round it."""
        limit = math.inf if self.cost_limit is None else self.cost_limit
        with np.errstate(over="ignore"):
            return float(np.float32(limit)) if dtype in FLOAT_TYPES - {"float64"} else limit


def bind(
    xp: Namespace,
    cost: Array,
    maximize: bool,
    valid_rows: Array | None,
    valid_columns: Array | None,
    cost_limit: float | None,
) -> Bound:
    if cost.ndim < 2:
        raise bad_shape(OP, "cost", "[..., N, M]", cost.shape)
    if cost_limit is not None and (maximize or math.isnan(cost_limit)):
        wanted = "be None with maximize=True" if maximize else "be a number"
        raise bad_argument(OP, "cost_limit", wanted, cost_limit)
    has, pairs = (valid_rows is not None, valid_columns is not None), xp.smaller(*cost.shape[-2:])
    return Matching(maximize, cost_limit, *has, pairs), cost, valid_rows, valid_columns


def _at(xp: Namespace, table: Array, index: Array) -> Array:
    return xp.rows(table[..., None], index)[..., 0]


def _first(xp: Namespace, flags: Array, places: Array) -> Array:
    """The first place that is marked, or else the last one."""
    return xp.amin(xp.where(flags, places, places[-1]), 1)[:, None]


def _owners(xp: Namespace, agents: Array, tasks: Array, *constants: Array) -> tuple[Array, Array]:
    """Each task's agent or -1, and whether an agent found no place.

    The last task is spare: each new agent starts as its owner.
    """

    def proceeds(waiting: Array, *_: Array) -> Array:
        return waiting.any()

    def turn(waiting: Array, failed: Array, is_passing: Array, via: Array, *rest: Array) -> Arrays:
        leaving, leaver, owner, price, distance, before, is_open, *constants = rest
        tasks, costs, agent_step, task_step, limit, places = constants
        root, is_active = places[-1], waiting.any(1)[:, None]
        owner = xp.where(places == root, _first(xp, waiting, places), owner)
        is_searching, passes = is_active & ~is_passing, is_active & is_passing

        entries = xp.where(
            tasks & is_searching, _at(xp, owner, via) * agent_step + places * task_step, 0
        )
        slack = _at(xp, costs, entries) - price
        base = xp.where(via == root, 0, _at(xp, distance, via) - _at(xp, slack, via))
        is_nearer = is_searching & is_open & (base + slack < distance)
        distance, before = (
            xp.where(is_nearer, base + slack, distance),
            xp.where(is_nearer, via, before),
        )
        may_leave = is_searching & (base + limit < leaving)
        leaving, leaver = (
            xp.where(may_leave, base + limit, leaving),
            xp.where(may_leave, via, leaver),
        )

        least = xp.amin(xp.where(is_open, distance, math.inf), 1)[:, None]
        is_nearest, leaves = is_open & (distance == least), leaving < least
        free = _first(xp, is_nearest & (owner < 0), places)
        nearest = xp.where(free == root, _first(xp, is_nearest, places), free)
        last = xp.minimum(least, leaving)
        is_stuck, has_arrived = (
            is_searching & ~(last < math.inf),
            is_searching & (leaves | (free != root)),
        )
        price = xp.where(has_arrived & tasks & ~is_open, price + (distance - last), price)

        earlier = _at(xp, before, via)
        owner = xp.where(passes & (places == via), _at(xp, owner, earlier), owner)
        via = xp.where(
            is_searching, xp.where(leaves, leaver, nearest), xp.where(passes, earlier, via)
        )
        is_done = (has_arrived | passes) & (via == root)
        return (
            waiting & ~is_stuck & ~(is_done & (places == owner[:, -1:])),
            failed | is_stuck,
            (is_passing | has_arrived) & ~is_done,
            via,
            xp.where(is_done, math.inf, leaving),
            leaver,
            owner,
            price,
            xp.where(is_done, math.inf, distance),
            before,
            (is_open & (places != via)) | (is_done & tasks),
        )

    costs, places, one, each = constants[0], constants[-1], (agents.shape[0], 1), agents.shape
    no, root = xp.full(one, False, agents), xp.tiled(places[-1:], one)
    state: tuple[Array, ...] = (
        agents,
        no,
        no,
        root,
        xp.full(one, math.inf, costs),
        root,
        xp.full(each, -1, places),
    )
    state += xp.full(each, 0, costs), xp.full(each, math.inf, costs), xp.tiled(root, each), tasks
    _, failed, _, _, _, _, owner, *_ = xp.loop(proceeds, turn, state, (tasks, *constants))
    return xp.where(tasks, owner, -1), failed


def assign(xp: Namespace, matching: Matching, cost: Array, *valid: Array) -> list[Array]:
    *batch, height, width = cost.shape
    problems, size, length = math.prod(batch), height + width + 1, matching.pairs
    limit, places = matching.limit_beside(xp.type_name(cost)), xp.arange(size, cost)
    rows, columns = (
        xp.tiled(places < n, (problems, size))
        if flags is None
        else xp.extended(xp.astype(flags, INDEX).reshape(problems, n), 1, size - n) != 0
        for flags, n in zip(valid, (height, width), strict=True)
    )
    cost = xp.astype(cost, "float64").reshape(problems, height, width)
    cost = -cost if matching.maximize else cost
    is_bad = (
        ~(cost > -math.inf)
        & xp.narrow(rows, 1, 0, height)[:, :, None]
        & xp.narrow(columns, 1, 0, width)[:, None]
    )
    is_bad = xp.astype(is_bad, INDEX).sum(2).sum(1)[:, None] > 0
    by_rows = (xp.astype(rows, INDEX).sum(1) <= xp.astype(columns, INDEX).sum(1))[:, None]
    agents, tasks = ((a & by_rows) | (b & ~by_rows) for a, b in ((rows, columns), (columns, rows)))
    one, pitch = xp.full((problems, 1), 1, places), xp.full((problems, 1), width, places)
    steps = xp.where(by_rows, pitch, one), xp.where(by_rows, one, pitch)
    costs = xp.extended(cost.reshape(problems, height * width), 1, 1)
    owner, failed = _owners(
        xp, agents & ~is_bad, tasks, costs, *steps, xp.full((), limit, costs), places
    )

    # Sorted as one number each, which is past all pairs for padding.
    row, column = (
        xp.astype(xp.where(by_rows, a, b), "int64") for a, b in ((owner, places), (places, owner))
    )
    is_pair, base = (owner >= 0) & ~failed, xp.full((), size, row)
    pairs = xp.narrow(xp.sort(xp.where(is_pair, row * base + column, base * base)), 1, 0, length)
    found = (
        xp.where(pairs < base * base, x, -1).reshape(*batch, length)
        for x in (pairs // base, pairs % base)
    )
    count = xp.where((failed | is_bad)[:, 0], -1, xp.astype(is_pair, INDEX).sum(1)).reshape(batch)
    return [xp.astype(x, INDEX) for x in (*found, count)]
