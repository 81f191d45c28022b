"""The commands of `noc`, put together."""

import typer

from noc.cli import caption, evaluate, experiment, features, gallery, score, train

app = typer.Typer(
    help="Caption photos, teach new names, and train and evaluate the models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(caption.commands)
app.add_typer(score.commands)
app.add_typer(features.commands)
app.add_typer(train.commands, name="train")
app.add_typer(evaluate.commands)
app.add_typer(experiment.commands)
app.add_typer(gallery.objects, name="objects")
app.add_typer(gallery.entities, name="entities")
