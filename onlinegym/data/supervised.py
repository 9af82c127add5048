"""The tasks that predict a column from a linear model: regression, forecasts and classes."""

import contextlib
import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from onlinegym.arguments import Array
from onlinegym.data import encoding
from onlinegym.data.features import Job, Rows, design, numeric_features
from onlinegym.data.readout import Amounts, Classes, Readout
from onlinegym.data.roles import listing
from onlinegym.errors import InputError, unknown
from onlinegym.losses import Logistic, Squared
from onlinegym.losses.margin import MarginLoss

LAGS = 12
AFFIRMATIVE = ("1", "true", "t", "yes", "y", "+", "positive", "pos")


class Game(NamedTuple):
    losses: MarginLoss
    readout: Readout
    summary: str


def place(job: Job, rows: Rows) -> tuple[Rows, Any]:
    """A readout's first two attributes."""
    return rows, None if job.timeline.dates is None else job.timeline.dates[rows]


def subject(job: Job) -> str:
    assert job.roles.target is not None
    return f"{job.table.title(job.roles.target)} in {job.table.name}"


def target_values(job: Job) -> tuple[Array, Rows]:
    """The whole column, and the rows that have a value, in the order of play."""
    assert job.roles.target is not None
    values = job.table.numbers([job.roles.target, *numeric_features(job)])[0]
    return values, _rows_with_target(job, ~np.isnan(values))


def _rows_with_target(job: Job, present: Any) -> Rows:
    if not present.any():
        raise InputError(f"The column {subject(job)} holds no numbers or labels.")
    job.note_count("Rows skipped for a missing target", np.sum(~present))
    return job.timeline.rows[present[job.timeline.rows]]


def _squared(job: Job, rows: Rows, a: Array, actual: Array, offsets: Array, *first: str) -> Game:
    losses = Squared.adopt(*a.shape, a=a, b=np.nan_to_num(actual - offsets))
    summary = f"Forecasts {subject(job)} from {job.inputs(*first)}."
    return Game(losses, Amounts(*place(job, rows), actual, offsets), summary)


def regression(job: Job) -> Game:
    values, rows = target_values(job)
    a, actual, offsets = design(job, rows, rows), values[rows], np.zeros(len(rows))
    if job.request.scale:
        # A row's target is not known when it is forecast, so its scale comes from earlier rows.
        means, spreads = encoding.moments(actual)
        a *= encoding.delayed(spreads, 1, 0.0)[:, None]
        offsets = encoding.delayed(means, 1, np.nan)
    extreme = (actual == actual.min()) | (actual == actual.max())
    if job.request.task is None and len(actual) > 10 and extreme.all() and np.ptp(actual):
        job.table.notes.append("The target has two values; task=classification predicts which.")
    return _squared(job, rows, a, actual, offsets)


def forecast(job: Job) -> Game:
    lags, (values, rows) = job.request.lags or LAGS, target_values(job)
    if len(rows) < 2:
        raise InputError(f"To forecast {subject(job)}, it needs at least two values.")
    order = job.timeline.rows
    series = encoding.carried_forward(values[order])
    steps = np.flatnonzero(~np.isnan(values[order]))[1:]  # the first value only starts the series
    rows, actual, last = rows[1:], series[steps], series[steps - 1]
    series[np.isnan(series)] = last[0]
    if len(steps) < steps[-1] - steps[0] + 1:
        job.table.notes.append("Among the lags, a missing value is replaced by the one before it.")

    def lagged(lag: int) -> Array:
        return series[np.maximum(steps - lag, 0)]

    own: Iterable[Array] = map(lagged, range(1, lags + 1))
    offsets = np.zeros(len(rows))
    if job.request.scale:
        # The level and the changes span the lags, and are far less correlated than they are.
        changes = (lagged(lag) - lagged(lag + 1) for lag in range(1, lags))
        own, offsets = itertools.chain(changes, [encoding.number(last, scale=True)]), last
    a = design(job, rows, order[steps - 1], own, lags)
    if job.request.scale:
        typical = np.sqrt(np.cumsum((actual - last) ** 2) / np.arange(1, len(rows) + 1))
        a[:, lags - 1 :] *= encoding.delayed(typical, 1, 0.0)[:, None]
    if job.roles.features:
        job.table.notes.append("Features other than dates are taken from the row before.")
    return _squared(job, rows, a, actual, offsets, f"its last {lags} value{'s' * (lags > 1)}")


def _positive_place(job: Job, labels: list[str], numeric: bool) -> int:
    wanted = str(job.request.positive).strip().lower()
    if numeric:
        with contextlib.suppress(ValueError):
            number = float({"true": "1", "false": "0"}.get(wanted, wanted))
            return list(map(float, labels)).index(number)
    elif wanted in (lowered := [label.lower() for label in labels]):
        return lowered.index(wanted)
    raise unknown(f"class of {subject(job)}:", job.request.positive, labels)


def classification(job: Job) -> Game:
    table, target = job.table, job.roles.target
    assert target is not None
    numeric = table.starts_with_number(target)
    table.numbers([target] * numeric + numeric_features(job))  # all under one decimal mark
    places, labels = table.labels(target)
    rows = _rows_with_target(job, places >= 0)
    if job.request.positive is not None:
        positive = _positive_place(job, labels, numeric)
    elif len(labels) != 2:
        raise InputError(
            f"Classification tells two classes apart, but {subject(job)} has {len(labels):,}: "
            f"{listing(labels)}. Choose one against the rest with --positive (in Python, "
            "positive=), or for amounts give --task regression."
        )
    else:  # the first label settles the signs, whatever the other turns out to be
        first = places[rows[0]]
        positive = first if labels[first].lower() in AFFIRMATIVE else 1 - first
    sides: list[Any] = [labels[1 - positive] if len(labels) == 2 else None, labels[positive]]
    names = sides[0] or f"not {sides[1]}", sides[1]
    shown = np.array(names, float if numeric and sides[0] else object)
    if shown.dtype == float and (shown % 1 == 0).all() and np.abs(shown).max() < 2**53:
        shown = shown.astype(int)
    a, is_positive = design(job, rows, rows), places[rows] == positive
    summary = f"Classifies {subject(job)} as {names[1]} or {names[0]} from {job.inputs()}."
    table.notes.append(f"Probabilities are of {names[1]}: {is_positive.mean():.1%} of the rows.")
    losses = Logistic.adopt(*a.shape, a=a, y=np.where(is_positive, 1.0, -1.0))
    return Game(losses, Classes(*place(job, rows), is_positive, shown), summary)
