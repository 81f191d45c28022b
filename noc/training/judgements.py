"""Reads human judgements: Flickr8k's, or the quality ratings in a study's export."""

from collections import Counter
from pathlib import Path

from noc.confidence.own import Judged
from noc.errors import NocError
from noc.rows import read_rows

RATINGS = {"excellent": True, "good": True, "bad": False, "embarrassing": False}
EXPERT_GOOD = 3
"""On Flickr8k's scale of 1 to 4, "minor errors" is the nearest to Good."""


def read_flickr8k(folder: Path, split: str, crowd: bool = True) -> list[Judged]:
    """The experts' ratings and, if wanted and present, the crowd's votes on the pairs that no expert rated."""
    judged = {}
    if crowd and (folder / "crowd.csv.gz").exists():
        for _, row in read_rows(folder / "crowd.csv.gz", ("image", "caption", "yes", "no", "split")):
            if row["split"] == split:
                judged[row["image"], row["caption"]] = (int(row["yes"]), int(row["yes"]) + int(row["no"]))
    ratings = ("rating_1", "rating_2", "rating_3")
    for _, row in read_rows(folder / "expert.csv", ("image", "caption", "split", *ratings)):
        if row["split"] == split:
            judged[row["image"], row["caption"]] = (sum(int(row[rating]) >= EXPERT_GOOD for rating in ratings), 3)
    return [Judged(image=i, caption=c, good=good, judgements=total) for (i, c), (good, total) in judged.items()]


def read_export(folder: Path) -> list[Judged]:
    """Quality ratings, less back-offs and excluded raters. Checks and practice are in another file of the export."""
    path = folder / "judgements.csv"
    good: Counter[tuple[str, str]] = Counter()
    total: Counter[tuple[str, str]] = Counter()
    for line, row in read_rows(path, ("task", "image", "caption", "answer")):
        left_out = any(row.get(flag, "").lower() in ("true", "1", "yes") for flag in ("backed_off", "excluded"))
        if row["task"].lower() != "quality" or left_out:
            continue
        if row["answer"].lower() not in RATINGS or not row["caption"]:
            raise NocError(f"{path}, line {line}: a rating needs a caption and one of {', '.join(RATINGS)}")
        picture = folder / (row.get("image_file") or row["image"])
        if not picture.is_file():
            raise NocError(f"{path}, line {line}: the export has no picture for {row['image']}; put it at {picture}")
        total[str(picture), row["caption"]] += 1
        good[str(picture), row["caption"]] += RATINGS[row["answer"].lower()]
    return [Judged(image=i, caption=c, good=good[i, c], judgements=count) for (i, c), count in total.items()]
