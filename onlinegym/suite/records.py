"""The suite's real data. Units are round numbers, so no feature depends on a later row."""

from importlib.resources import files

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from onlinegym.adversaries import Replay
from onlinegym.arguments import Array
from onlinegym.domains import Ball
from onlinegym.losses import Logistic, Squared


def _read(name: str) -> pd.DataFrame:
    with files("onlinegym.suite").joinpath("data", name).open("rb") as file:
        return pd.read_csv(file)


def _with_intercept(features: Array) -> Array:
    return np.column_stack([features, np.ones(len(features))])


def _autoregression(series: Array, lags: int) -> Replay:
    windows = sliding_window_view(series, lags + 1)
    return Replay(Squared(_with_intercept(windows[:, :-1]), windows[:, -1]), Ball(lags + 1, 3.0))


def rain() -> Replay:
    """Whether it rains in Seattle, from the weather of the two days before."""
    days = _read("seattle-weather.csv")
    wet = (days["precipitation"] > 0).to_numpy()
    warmth = [(days["temp_max"] - 15) / 10, (days["temp_min"] - 10) / 10]
    weather = np.column_stack([wet, np.log1p(days["precipitation"]), *warmth, days["wind"] / 5])
    features = _with_intercept(np.hstack([weather[1:-1], weather[:-2]]))
    return Replay(Logistic(features, np.where(wet[2:], 1.0, -1.0)), Ball(11, 3.0))


def temperature() -> Replay:
    """The hourly change in Seattle's temperature, from the six changes before."""
    return _autoregression(np.diff(_read("seattle-temps.csv")["temp"]), 6)


def carbon() -> Replay:
    """The weekly change in CO2 at Mauna Loa, from the 52 changes before. Gaps repeat a value."""
    return _autoregression(np.diff(_read("co2.csv")["co2"].ffill()), 52)
