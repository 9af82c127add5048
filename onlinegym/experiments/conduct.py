"""Carries out a plan: tunes, plays, and gathers the results."""

from onlinegym.described import format_settings, settings_of
from onlinegym.experiments.collect import Played, curve_table, guarantee_table, run_table
from onlinegym.experiments.execute import Heat, Runner
from onlinegym.experiments.grids import kind_of_parameters
from onlinegym.experiments.manifest import Manifest
from onlinegym.experiments.plan import IN_HINDSIGHT, Plan
from onlinegym.experiments.result import Result
from onlinegym.experiments.tuning import trial_table, tune, tuning_notes


def conduct(plan: Plan, manifest: Manifest, runner: Runner) -> tuple[Result, list[Heat]]:
    """The results, and the agents as they played against each adversary."""
    searches = tune(plan, runner)
    tuned = {pair: search.best.agent for pair, search in searches.items()}
    heats = [
        Heat(contest, name, tuned.get((rival, name), agent), plan.repeats(rival, name))
        for rival, contest in plan.contests.items()
        for name, agent in plan.agents.items()
    ]
    runs, notes = [], {name: tuning_notes(searches, name) for name in plan.contests}
    for heat, outcomes in zip(heats, runner.play(heats), strict=True):
        search = searches.get((heat.contest.name, heat.name))
        kind = "tuned" if search and not search.best.failed else kind_of_parameters(heat.agent)
        entry = heat, kind, format_settings(settings_of(heat.agent))
        runs += [Played(*entry, *run) for run in zip(heat.contest.seeds, outcomes, strict=True)]
        notes[heat.contest.name] += outcomes[0].notes
        if search and search.best.losses == {outcome.end("loss")[0] for outcome in outcomes}:
            notes[heat.contest.name].append(IN_HINDSIGHT)
    for name, game in manifest["adversaries"].items():
        game["notes"] = list(dict.fromkeys(game["notes"] + notes[name]))
        game["tuned"] = {agent: searches[name, agent].best.recorded for agent in plan.grids}
    measures = manifest["measures"]
    tables = run_table(runs, measures), curve_table(runs, measures), guarantee_table(runs)
    return Result(*tables, trial_table(searches), manifest), heats
