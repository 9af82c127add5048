"""The findings, for the terminal."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from onlinegym.reporting.terminal import new_table
from onlinegym.reporting.text import short
from onlinegym.reproduction import Reproduction


def report(findings: Reproduction) -> Iterator[RenderableType]:
    for (figure, model, steps), rows in findings.regrets.groupby(["figure", "model", "steps"]):
        setting = "at the paper's step" if steps == "paper" else "with steps tuned on other seeds"
        yield Text(f"\nNazari and Khorram, Figure {figure} ({model}), {setting}\n", "bold")
        table = new_table("agent", "step size", "dynamic regret", "95% interval")
        for row in rows.itertuples():
            interval = f"{short(row.ci_low)} to {short(row.ci_high)}"
            table.add_row(row.agent, f"{row.step_size:.3g}", short(row.dynamic_regret), interval)
        yield from (table, "")
        table = new_table("claim", "lead", "95% interval", "seeds won", "verdict")
        for row in findings.claims.query("figure == @figure and steps == @steps").itertuples():
            interval = f"{short(row.lead_ci_low)} to {short(row.lead_ci_high)}"
            won = f"{row.seeds_won} of {row.seeds}"
            table.add_row(row.claim, short(row.lead), interval, won, row.verdict)
        yield table
    for (agent, measure), rows in findings.bounds.groupby(["agent", "measure"]):
        yield Text(f"\nYang: {agent}\n", "bold")
        regret = measure.replace("_", " ")
        table = new_table("function variation", regret, "bound", "greatest ratio", "holds on")
        for row in rows.itertuples():
            numbers = row.function_variation, row.regret, row.bound, row.greatest_ratio
            table.add_row(*map(short, numbers), f"{row.seeds_held} of {row.seeds} seeds")
        yield table
