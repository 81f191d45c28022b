"""Model files as PyTorch tensors and modules."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from noc.files.checkpoints import read_checkpoint, write_checkpoint


def save_checkpoint(
    path: Path, tensors: Mapping[str, Tensor], config: Mapping[str, Any], compact: bool = False
) -> None:
    write_checkpoint(path, {name: tensor.numpy(force=True) for name, tensor in tensors.items()}, config, compact)


def load_checkpoint(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors, in single precision and holding on to no part of the file, and the configuration."""
    tensors, config = read_checkpoint(path, "pt")
    return {name: one.float() if one.is_floating_point() else one.clone() for name, one in tensors.items()}, config


class _Uninitialised(TorchFunctionMode):
    """Within it, layers get no random values, so the memory that a file's tensors will replace is never touched."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(function, "__module__", None) == nn.init.__name__:
            return kwargs["tensor"]
        if function is Tensor.zero_ and isinstance(args[0], nn.Parameter):
            return args[0]
        return function(*args, **kwargs or {})


class CheckpointedModule(nn.Module):
    """A model whose file holds the arguments that it was built with."""

    def __init__(self, **config: Any) -> None:
        super().__init__()
        self.config = config

    def save(self, path: Path, compact: bool = False) -> None:
        save_checkpoint(path, self.state_dict(), self.config, compact)

    @classmethod
    def load(cls, path: Path) -> Self:
        tensors, config = load_checkpoint(path)
        with _Uninitialised():
            model = cls(**config)
        model.load_state_dict(tensors, assign=True)
        return model.eval().requires_grad_(False)
