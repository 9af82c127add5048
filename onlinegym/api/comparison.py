"""`og.compare`: a whole comparison, from checking the request to writing the results."""

import contextlib
import logging
import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from onlinegym.adversaries import Adversary
from onlinegym.errors import OnlineGymError
from onlinegym.experiments import Result, Tuning, store
from onlinegym.experiments.conduct import conduct
from onlinegym.experiments.execute import Runner
from onlinegym.experiments.folder import ResultFolder, claimed
from onlinegym.experiments.local import LocalWorkers
from onlinegym.experiments.manifest import add_fingerprints, describe_plan
from onlinegym.experiments.plan import Parties, Plan, make_plan
from onlinegym.game import Agent
from onlinegym.measures.ledger import Definition
from onlinegym.reporting.progress import progress_bar

log = logging.getLogger("onlinegym.experiments")


class FailedRunWarning(UserWarning):
    """Some runs of a comparison failed. The others' results are complete."""


def _workers(workers: int | None, scheduler: str | None) -> Any:
    if scheduler is None:
        return LocalWorkers(workers)
    from onlinegym.experiments.cluster import ClusterWorkers

    return ClusterWorkers(scheduler)


def _write(result: Result, folder: ResultFolder, anything_new: bool) -> None:
    from onlinegym.reporting.tensorboard import write_tensorboard

    result.manifest = {"format_version": store.FORMAT_VERSION} | result.manifest
    result.path, earlier = folder.path, folder.earlier
    if (
        earlier
        and not anything_new
        and result.manifest | {"created": earlier["created"]} == earlier
    ):
        result.manifest = earlier
        return
    with folder.replacing() as draft:
        store.save(result, draft)
        write_tensorboard(result, draft / "tensorboard")


def carry_out(
    plan: Plan,
    out: str | os.PathLike[str] | None,
    workers: int | None,
    scheduler: str | None,
    progress: bool,
    predictions: bool,
    **record: Any,
) -> Result:
    """`record` goes into the manifest."""
    manifest, folder = describe_plan(plan) | record, None
    with contextlib.ExitStack() as stack:
        crew = stack.enter_context(contextlib.closing(_workers(workers, scheduler)))
        if out is not None:
            add_fingerprints(manifest, plan)
            stack.enter_context(claimed(Path(out).expanduser(), resumable=True))
            folder = ResultFolder(Path(out).expanduser(), manifest)
        try:
            with progress_bar(plan.total_rounds, progress) as advance:
                runner = Runner(crew, folder.journal if folder else None, advance)
                result, _ = conduct(plan, manifest, runner)
            if runner.reused:
                log.info(f"Reused {runner.reused:,} finished runs, and played {runner.played:,}.")
            if folder:
                _write(result, folder, runner.played > 0)
        except OSError as error:
            if folder is None or isinstance(error, OnlineGymError):
                raise
            raise OSError(
                error.errno,
                f"Cannot write to {folder.path}: {error.strerror or error}. The finished runs are "
                "kept, and the same request resumes from them.",
            ) from error
    if len(failures := result.failures):
        message = f"{len(failures)} of {len(result.runs)} runs failed. {failures['error'].iloc[0]}"
        warnings.warn(message, FailedRunWarning, stacklevel=3)
    return result


def compare(
    adversary: Parties[Adversary],
    agents: Parties[Agent],
    seeds: int | Iterable[int] | None = None,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    measures: Iterable[str | Definition] | None = None,
    queries: int | None = None,
    progress: bool = True,
    *,
    tune: bool | Tuning = False,
    baseline: str | None = None,
    scheduler: str | None = None,
    predictions: bool = False,
) -> Result:
    """Play every agent against every adversary on the same seeds.

    Args:
        adversary: One, a list, or a dict from names to adversaries.
        agents: The same for agents. Each run is played by a copy.
        seeds: How many (0, 1, ...), or a list. The default is 20, or 1 if nothing is random.
        out: A folder for the results and TensorBoard's files: a new or empty one, or one whose
            comparison this resumes or extends. None writes nothing.
        workers: How many cores to use (default: all). The numbers do not depend on it.
        measures: What to compute besides loss and dynamic regret: names, measures made by
            `og.measures`, "guarantees", or "default" for all that None would give.
        queries: One budget a round for all agents (default: as many as each declares).
        progress: Show a bar, if the error stream is a terminal.
        tune: First tune each agent's step size on other seeds, or as an `og.Tuning` says.
        baseline: The name of the agent that `result.differences` subtracts.
        scheduler: The address of a Dask scheduler, whose workers play instead of this machine.

    A run that crashes or breaks a rule is listed in `result.failures`, with a warning.
    """
    plan = make_plan(adversary, agents, seeds, measures, queries, tune, baseline)
    return carry_out(plan, out, workers, scheduler, progress, predictions)
