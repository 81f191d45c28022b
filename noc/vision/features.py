"""Feature files: NumPy archives of `names` (each picture's file name) and `embeddings` (float16)."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import torch
from torch import Tensor

from noc.errors import NocError

FORMAT = 1


def write_features(path: Path, names: Sequence[str], embeddings: Tensor) -> None:
    draft = path.with_name(f"{path.name}.part")
    with draft.open("wb") as file:
        np.savez(file, names=np.array(names), embeddings=embeddings.half().numpy(), format=FORMAT)
    draft.replace(path)


def read_features(paths: Iterable[Path]) -> dict[str, Tensor]:
    features: dict[str, Tensor] = {}
    for path in paths:
        try:
            with np.load(path) as archive:
                if archive.get("format", FORMAT) > FORMAT:
                    raise NocError(f"{path} is a feature file from a newer release")
                rows = torch.from_numpy(archive["embeddings"].astype(np.float32))
                features.update(zip(archive["names"].tolist(), rows, strict=True))
        except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
            raise NocError(f"{path} is not a feature file made by `noc features` ({error})") from error
    return features


def rows_for(names: Sequence[str], features: dict[str, Tensor], source: Path) -> Tensor:
    if missing := [name for name in names if name not in features]:
        raise NocError(
            f"{len(missing)} of the pictures in {source} have no features, {missing[0]} among them; "
            "run `noc features` on them and pass the result as --features"
        )
    return torch.stack([features[name] for name in names])
