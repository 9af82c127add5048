"""The tables of what a comparison found."""

import math
from collections.abc import Iterator

import pandas as pd

from onlinegym.experiments import Result
from onlinegym.experiments.result import BOUND_SUFFIXES, PAIR
from onlinegym.measures.guarantees import VIOLATED, WORST_FIRST
from onlinegym.reporting.figures.charts import spoken
from onlinegym.reporting.report.cells import estimate, interval, with_margin
from onlinegym.reporting.report.content import MISSING, Table

Tables = Iterator[tuple[str, Table]]
MAX_ACROSS = 6  # columns of estimates that a page holds
FAILED = "failed"
PARAMETERS = (
    "Parameters are the agent's defaults, theoretical (from its theorem), tuned (on other runs "
    "than these) or given by hand."
)
MARGINS = "± reaches the ends of the 95% interval, of which a single seed has none."
BRACKETS = "[a, b] is a certified bracket."


def _intervals(table: pd.DataFrame) -> list[str]:
    return list(map(interval, table["ci_low"], table["ci_high"]))


def _overview(ranking: pd.DataFrame, agents: list[str], measure: str) -> Tables:
    """Agents against adversaries, with the fewer of them across if the adversaries do not fit."""
    adversaries = list(ranking["adversary"].unique())
    if len(adversaries) < 2 or min(len(adversaries), len(agents)) > MAX_ACROSS:
        return
    numbers = ranking[["mean", "lower", "upper", "ci_low", "ci_high"]].to_numpy(float)
    marked = ranking.assign(text=[with_margin(*row) for row in numbers])
    marked.loc[marked["failed"], "text"] = FAILED
    text, best = (
        marked.pivot(index="agent", columns="adversary", values=column).loc[agents, adversaries]
        for column in ("text", "tied_with_best")
    )
    kinds = ranking.groupby("agent")["parameters"].agg(lambda kind: " or ".join(kind.unique()))
    if len(adversaries) <= MAX_ACROSS:
        labels = pd.DataFrame({"agent": agents, "parameters": kinds[agents].to_numpy()}, agents)
    else:
        labels = pd.DataFrame({"adversary": adversaries}, adversaries)
        text, best = text.T.set_axis([f"{a} ({kinds[a]})" for a in agents], axis=1), best.T
    rows, columns = best.to_numpy(bool).nonzero()
    yield (
        "overview",
        Table(
            "Overview",
            f"Mean {spoken(measure)}. Bold marks the least, and those tied with it. {MARGINS} "
            f"{BRACKETS} {PARAMETERS}",
            pd.concat([labels, text], axis=1),
            data=marked[
                [*PAIR, "parameters", "mean", "ci_low", "ci_high", "lower", "upper"]
            ].assign(tied_with_best=marked["tied_with_best"], failed=marked["failed"]),
            bold=set(zip(rows, columns + labels.shape[1], strict=True)),
        ),
    )


def _ranking(ranking: pd.DataFrame, measure: str) -> Table:
    shared = ranking.duplicated(["adversary", "rank"], keep=False)
    means = map(estimate, ranking["mean"], ranking["lower"], ranking["upper"])
    frame = pd.DataFrame(
        {
            "adversary": ranking["adversary"],
            "rank": [
                MISSING if pd.isna(rank) else f"{rank:.0f} (tie)" if tie else f"{rank:.0f}"
                for rank, tie in zip(ranking["rank"], shared, strict=True)
            ],
            "agent": ranking["agent"],
            "mean": pd.Series(means, ranking.index).mask(ranking["failed"], FAILED),
            "95% interval": _intervals(ranking),
            "seeds": ranking["seeds"],
            "queries": [MISSING if math.isnan(q) else f"{q:.3g}" for q in ranking["queries"]],
            "time (ms)": 1000 * ranking["seconds"],
            "parameters": ranking["parameters"],
            "settings": ranking["settings"],
        }
    )
    best = ranking["tied_with_best"].to_numpy(bool).nonzero()[0]
    return Table(
        "Ranking",
        f"Mean {spoken(measure)}, from least to most. Agents that the seeds cannot tell apart share "
        f"a rank, and bold marks those tied with the best. {BRACKETS} A single seed has no "
        f"interval. Queries are for a round, and time is for a run. {PARAMETERS}",
        frame if ranking["settings"].any() else frame.drop(columns="settings"),
        data=ranking,
        bold={(row, column) for row in best for column in (2, 3)},
        grouped=True,
    )


def _differences(
    result: Result, ranking: pd.DataFrame, measure: str, baseline: str | None
) -> Tables:
    table = result.differences(baseline, measure)
    table = table[table["agent"] != table["baseline"]]
    if table.empty:
        return
    table = table.merge(ranking[[*PAIR, "parameters"]], how="left", on=PAIR)
    baseline = table["baseline"].iloc[0]
    kinds = " or ".join(ranking.loc[ranking["agent"] == baseline, "parameters"].unique())
    frame = table[[*PAIR, "parameters", "difference"]].assign(
        **{"95% interval": _intervals(table)}, **table[["ratio", "seeds", "verdict"]]
    )
    yield (
        "differences",
        Table(
            "Differences from the baseline",
            f"Each agent's {spoken(measure)} less that of {baseline} ({kinds} parameters), paired seed "
            "by seed; the ratio is that of their means. It is a tie if the interval holds zero.",
            frame,
            data=table,
            grouped=True,
        ),
    )


def standings(result: Result, measure: str, baseline: str | None) -> Tables:
    ranking = result.ranking(measure).reset_index(drop=True)
    ranking["failed"] = _has_failed(result, ranking)
    yield from _overview(ranking, list(result.manifest["agents"]), measure)
    yield "ranking", _ranking(ranking, measure)
    yield from _failures(result)
    yield from _differences(result, ranking, measure, baseline)


def _has_failed(result: Result, table: pd.DataFrame) -> list[bool]:
    failed = set(result.failures[PAIR].itertuples(index=False, name=None))
    return [pair in failed for pair in table[PAIR].itertuples(index=False, name=None)]


def _failures(result: Result) -> Tables:
    if result.failures.empty:
        return
    played = result.runs.groupby(PAIR).size()
    rows = [
        (*pair, f"{len(runs)} of {played[pair]}", str(runs["seed"].iloc[0]), runs["error"].iloc[0])
        for pair, runs in result.failures.groupby(PAIR, sort=False)
    ]
    yield (
        "failures",
        Table(
            "Failures",
            "An agent that failed on any seed has no mean, as the surviving seeds would flatter it.",
            pd.DataFrame(rows, columns=[*PAIR, "failed seeds", "first", "its error"]),
            data=result.failures,
            grouped=True,
        ),
    )


def _exponents(result: Result, measure: str) -> Tables:
    if (table := result.exponents(measure)).empty:
        return
    groups = table["series"] + ", against the " + table["against"].map(spoken)
    frame = table[["agent", "exponent"]].assign(
        **{"95% interval": _intervals(table), "coefficient": table["coefficient"]},
        **{"R²": table["r_squared"], "points": table["points"]},
    )
    if table["exponent"].isna().any():
        frame["why there is no fit"] = table["reason"]
    frame.insert(0, "series", groups)
    yield (
        "exponents",
        Table(
            "Fitted exponents",
            f"Mean {spoken(measure)} as coefficient times x to the exponent, fitted to separate runs "
            "at each x. A fit describes the range that was run, and proves no rate.",
            frame.iloc[pd.factorize(groups)[0].argsort(kind="stable")],
            data=table,
            grouped=True,
        ),
    )


def _tuning(result: Result) -> Tables:
    if (table := result.sensitivity()).empty:
        return
    rows = []
    for key, tried in table.groupby([*PAIR, "parameter"], sort=False):
        chosen = tried[tried["chosen"]]
        value = _value(chosen["value"].iloc[0]) if len(chosen) else FAILED
        numbers = pd.to_numeric(tried["value"], errors="coerce")
        span = (
            f"{_value(numbers.min())} to {_value(numbers.max())}"
            if numbers.notna().all()
            else ", ".join(map(_value, tried["value"]))
        )
        edge = bool(chosen["on_edge"].any())
        rows.append((*key, value, span, len(tried), int(tried["mean"].isna().sum()), edge))
    columns = ["parameter", "chosen", "tried", "values", "failed", "on the edge"]
    yield (
        "tuning",
        Table(
            "Tuning",
            "The values that tuning tried and chose. Beyond a choice on the edge of those tried, a "
            "better one may lie.",
            pd.DataFrame(rows, columns=[*PAIR, *columns]),
            data=table,
            grouped=True,
        ),
    )


def _value(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _measures(result: Result) -> Tables:
    summary, of_losses = result.summary(), result.manifest["measures_of_losses"]

    def shown(names: list[str], rows: pd.DataFrame) -> pd.DataFrame:
        ends = ("", *BOUND_SUFFIXES, "_ci_low", "_ci_high")
        texts = {
            spoken(name): [
                FAILED if failed else MISSING if math.isnan(row[0]) else with_margin(*row)
                for failed, row in zip(
                    rows["failed"], rows[[name + end for end in ends]].to_numpy(float), strict=True
                )
            ]
            for name in names
        }
        return pd.DataFrame(texts, rows.index)

    known = [name for name in result.measures if summary[name].notna().any()]
    of_agents = [name for name in known if name not in of_losses]
    yield (
        "measures",
        Table(
            "All measures of the agents",
            f"Means over seeds. {MARGINS} {BRACKETS}",
            pd.concat([summary[[*PAIR, "parameters"]], shown(of_agents, summary)], axis=1),
            data=summary,
            grouped=True,
        ),
    )
    if names := [name for name in known if name in of_losses]:
        finished = summary[summary["failed"] == 0]
        distinct = finished.drop_duplicates(["adversary", *names])
        reacts = distinct["adversary"][distinct.duplicated("adversary")]
        rows = finished[finished["adversary"].isin(reacts) | finished.index.isin(distinct.index)]
        against = (" against " + rows["agent"]).where(rows["adversary"].isin(reacts), "")
        labels = pd.DataFrame({"adversary": rows["adversary"] + against})
        numbers = rows[[c for c in rows if any(c.startswith(name) for name in names)]]
        yield (
            "losses",
            Table(
                "How much the losses change",
                f"Means over seeds. {MARGINS} {BRACKETS} Path lengths follow the minimiser nearest the "
                "previous one.",
                pd.concat([labels, shown(names, rows)], axis=1),
                data=pd.concat([labels, numbers], axis=1),
            ),
        )


def _guarantees(result: Result) -> Tables:
    """For each guarantee, the worst that any seed showed."""
    if (verdicts := result.guarantees).empty:
        return
    keys = [*PAIR, "guarantee"]
    verdicts = verdicts.assign(place=verdicts["status"].map(WORST_FIRST.index))
    groups = verdicts.groupby(keys, sort=False)["place"]
    worst = verdicts.assign(seeds=groups.transform("size"))[
        verdicts["place"] == groups.transform("min")
    ]
    firsts = {
        name: (name, "first") for name in ("measure", "status", "standing", "reason", "seeds")
    }
    table = (
        worst.groupby(keys, sort=False)
        .agg(**firsts, seeds_with_status=("seed", "size"), largest_ratio=("ratio", "max"))
        .reset_index()
    )
    extent = " on " + table["seeds_with_status"].astype(str) + " of " + table["seeds"].astype(str)
    frame = table[keys].assign(
        verdict=table["status"] + extent.where(table["seeds_with_status"] < table["seeds"], ""),
        **{"regret/bound": table["largest_ratio"]},
        remark=table["reason"].where(table["reason"] != "", table["standing"]),
    )
    violated = (table["status"] == VIOLATED).to_numpy().nonzero()[0]
    yield (
        "guarantees",
        Table(
            "Guarantees",
            "The worst verdict of any seed, with the largest ratio on those seeds. The remark says how "
            "far the bound is proved, or why it was not checked or does not apply.",
            frame,
            data=table,
            bold={(row, column) for row in violated for column in range(1, frame.shape[1])},
            grouped=True,
        ),
    )


def details(result: Result, measure: str) -> Tables:
    yield from _exponents(result, measure)
    yield from _tuning(result)
    yield from _guarantees(result)
    yield from _measures(result)
