"""SmolVLM-256M in several forms: python -m benchmarks.peer time PHOTO_FOLDER [FORM...], or caption PHOTO_FOLDER OUT"""

import json
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from benchmarks.peer.forms import FASTEST, PLAIN, STAGES, Form
from noc.files.folders import find_pictures
from noc.files.images import load_image
from noc.progress import track

app = typer.Typer(help=__doc__, add_completion=False)


@app.command()
def time(folder: Path, forms: Annotated[list[str] | None, typer.Argument()] = None, photos: int = 20) -> None:
    """Times warm forms, which take turns on photos spread over the folder, and shows their captions side by side."""
    paths = find_pictures([folder])
    paths = paths[:: max(len(paths) // photos, 1)][:photos]
    loaded = {name: Form(name) for name in forms or (PLAIN, FASTEST)}
    for form in loaded.values():
        form.caption(load_image(paths[-1]).rotate(180))
    rows = []
    for path in paths:
        picture = load_image(path)
        rows.append([form.caption(picture) for form in loaded.values()])
        print(path.name, *(f"  {name:32}{each.text}" for name, each in zip(loaded, rows[-1], strict=True)), sep="\n")
    print(f"\nMedian milliseconds on {len(paths)} photos and {torch.get_num_threads()} threads")
    print(f"{'':32}", *(f"{title:>9}" for title in (*STAGES, "all", "tokens", "cut off", "as first")))
    for name, captions in zip(loaded, zip(*rows, strict=True), strict=True):
        times = np.median([(*each.seconds, sum(each.seconds)) for each in captions], axis=0) * 1000
        tokens, cut_off = np.mean([each.tokens for each in captions]), sum(each.cut_off for each in captions)
        same = sum(each.text == row[0].text for each, row in zip(captions, rows, strict=True))
        print(f"{name:32}", *(f"{figure:9.0f}" for figure in (*times, tokens, cut_off, same)))


@app.command()
def caption(folder: Path, out: Path, form: str = FASTEST) -> None:
    """Writes a table of every photo's caption, for `benchmarks.grading`."""
    peer, captions = Form(form), []
    with out.open("w", encoding="utf-8", buffering=1) as file:
        for path in track(find_pictures([folder]), form):
            captions.append(peer.caption(load_image(path)))
            row = {"image": str(path.resolve()), "system": "SmolVLM-256M", "caption": captions[-1].text}
            print(json.dumps(row), file=file)
    tokens, cut_off = np.mean([each.tokens for each in captions]), sum(each.cut_off for each in captions)
    print(f"{len(captions)} captions of {tokens:.1f} tokens on average; {cut_off} were cut off.")


if __name__ == "__main__":
    app()
