"""The differences between systems that a study has shown, in words."""

from typing import Any

from human_eval.analysis.uncertainty import LEVEL
from human_eval.reports.findings import Findings
from human_eval.reports.table import p_value, task_title
from human_eval.tasks import Task

MOST = 12


def headlines(findings: Findings) -> list[str]:
    """A sentence for each difference over all the data that survives Holm's correction, and one for the rest."""
    choices = findings.preference_tests.query("subset == 'overall'").dropna(subset="p_holm")
    ratings = findings.quality_tests.query("dataset == ''").dropna(subset="p_holm")
    shown = []
    for row in choices[choices["p_holm"] < 1 - LEVEL].itertuples():
        margin = f"in {max(row.wins, 100 - row.wins):.1f}% of the choices between them"
        shown.append(_sentence(row.task, row, row.wins > 50, margin))
    for row in ratings[ratings["p_holm"] < 1 - LEVEL].itertuples():
        margin = f"by {abs(row.difference):.1f} points of Satisfaction"
        shown.append(_sentence(Task.QUALITY, row, row.difference > 0, margin))
    lines = shown[:MOST]
    if len(shown) > MOST:
        lines.append(f"The tables below hold {len(shown) - MOST:,} more significant differences.")
    if rest := (tests := len(choices) + len(ratings)) - len(shown):
        lines.append(f"No significant difference in {rest:,} of {tests:,} comparisons, which does not show equality.")
    return lines


def _sentence(task: str, row: Any, leads: bool, margin: str) -> str:
    winner, loser = (row.system, row.other_system) if leads else (row.other_system, row.system)
    return f"{task_title(task)}: {winner} beats {loser} {margin} (Holm p {p_value(row.p_holm)})."
