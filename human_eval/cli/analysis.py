"""`human-eval export` and `plan`."""

import json
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from human_eval.cli.common import PRESET_NAMES, Columns, Constants, Encoding, ListsPresets, Name, connect, table_options

commands = typer.Typer()


@commands.command(context_settings={"allow_extra_args": True})
def export(
    context: typer.Context,
    name: Name,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write. An earlier export is replaced.")],
    baseline: Annotated[
        str | None, typer.Option(metavar="SYSTEM", help="Gains are over this system; by default, the least satisfying.")
    ] = None,
    rater_ids: Annotated[bool, typer.Option("--rater-ids", help="Write raters' real ids, not pseudonyms.")] = False,
    metrics: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE...", help="Tables of image, system and a column for each metric, to compare with the raters."
        ),
    ] = None,
    columns: Columns = None,
    constants: Constants = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Write the judgements, the papers' tables, the statistics and a report."""
    from human_eval.analysis import read_metrics
    from human_eval.reports.export import export_study
    from human_eval.reports.findings import analyse
    from human_eval.results.loading import load_results

    if context.args and not metrics:
        context.fail(f"Got unexpected extra argument(s): {' '.join(context.args)}")
    files = [*(metrics or []), *map(Path, context.args)]  # An option takes one value; the rest arrive apart.
    scores = read_metrics(files, table_options(columns, constants, encoding)) if files else None
    with closing(connect()) as database:
        results = load_results(database, name, rater_ids)
    findings = export_study(results, out, baseline, analyse(results, baseline, scores))
    for note in (note for section in findings.sections for note in section.export_notes()):
        typer.echo(note)
    typer.echo(f"Exported {len(results.judgements):,} judgement(s). Open {out / 'report.html'}")


@commands.command(cls=ListsPresets)
def plan(
    one: Annotated[
        float, typer.Argument(metavar="SHARE", help="Per cent of wins for one system, or its Satisfaction.")
    ],
    other: Annotated[float, typer.Argument(metavar="OTHER", help="The same for the other system.")],
    task: Annotated[str, typer.Option(help=f"One of {PRESET_NAMES}.")] = "image-description",
    systems: Annotated[int, typer.Option(help="How many systems the study compares.")] = 2,
    power: Annotated[float, typer.Option(help="The chance of detecting the difference.")] = 0.8,
    raters_per_item: int = 3,
    items_per_rater: int = 50,
    image_correlation: Annotated[float, typer.Option(help="Between two judgements of one item.")] = 0.3,
    rater_correlation: Annotated[float, typer.Option(help="Between two judgements by one rater.")] = 0.05,
    seconds_per_item: float = 12,
    briefing_minutes: Annotated[float, typer.Option(help="Each rater's time on consent and instructions.")] = 2,
    hourly_pay: Annotated[float, typer.Option(help="In any currency.")] = 12,
    fee: Annotated[float, typer.Option(help="The platform's fee, in per cent of the pay.")] = 33.3,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Say how many images, raters, minutes and how much money it takes to detect a difference, such as 60 40."""
    from human_eval.analysis.planning import Assumptions, plan_study
    from human_eval.questions.registry import PRESETS

    assumptions = Assumptions(
        task=task,
        systems=systems,
        power=power,
        raters_per_item=raters_per_item,
        items_per_rater=items_per_rater,
        image_correlation=image_correlation,
        rater_correlation=rater_correlation,
        seconds_per_item=seconds_per_item,
        briefing_minutes=briefing_minutes,
        hourly_pay=hourly_pay,
        fee=fee,
    )
    needed = plan_study(one, other, assumptions)
    if as_json:
        typer.echo(json.dumps(vars(needed) | {"assumptions": vars(assumptions)}))
        return
    typer.echo(
        f"To detect {one:g}% against {other:g}% in {task} with {power:.0%} power, at the 5% level:\n"
        f"  images      {needed.images:,}\n"
        f"  judgements  {needed.judgements:,} ({raters_per_item} for each of {needed.items:,} items)\n"
        f"  raters      {needed.raters:,}\n"
        f"  minutes     {needed.minutes:,.0f} in all, {needed.minutes_per_rater:,.1f} a rater\n"
        f"  cost        {needed.cost:,.2f} (at {hourly_pay:g} an hour, plus a {fee:g}% fee)\n"
        f"This assumes {seconds_per_item:g} seconds an item, and correlations of {image_correlation:g} within an item "
        f"and {rater_correlation:g} within a rater."
    )
    if PRESETS[task].kind in ("scale", "words"):
        typer.echo("This plans for a share of each system's judgements, such as its top scores, and not for a mean.")
