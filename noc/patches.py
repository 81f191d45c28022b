"""The only changes that we make to other libraries, each for want of a setting.

`tests/noc/test_patches.py` fails when a library no longer works as its patch assumes.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from inspect import getattr_static
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import gradio

META_KERNELS = "torch._meta_registrations"
GRADIO_POLL_SECONDS = {"sleep_when_free": 0.02, "progress_update_sleep_when_free": 0.1}


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    """Give an attribute another value until the block ends. Raises `AttributeError` first if there is no such one."""
    original = getattr_static(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


@cache
def import_inflect() -> ModuleType:
    """inflect, without its run-time type checks.

    To add those, typeguard compiles inflect's source again for each of some twenty methods, which takes seconds at
    every import. Only `python -O` switches that off.
    """
    import typeguard

    with replaced(typeguard, "typechecked", lambda function: function):
        import inflect

    return inflect


def import_torch() -> None:
    """Import PyTorch without its Python kernels for tensors that hold no data, which are a quarter of its import.

    Captioning makes no such tensor. The kernels are imported ahead of the first library that does.
    """
    if "torch" in sys.modules:
        return
    sys.modules[META_KERNELS] = ModuleType(META_KERNELS)
    try:
        torch = import_module("torch")  # By name, as studies use this file and may not depend on PyTorch.
    finally:
        del sys.modules[META_KERNELS]
    vars(torch).pop(META_KERNELS.removeprefix("torch."), None)
    sys.meta_path.insert(0, _MetaKernelsFirst())


class _MetaKernelsFirst:
    """A finder of modules that finds none, and is there to see an import coming."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in ("transformers", "torchvision", "torch._dynamo"):
            import_module(META_KERNELS)


def import_gradio() -> None:
    """Import Gradio without its work for editors, which takes seconds and has no setting.

    For each of some ninety classes it parses the source, rewrites a stub file beside it, and renders the docstrings of
    its events. That happens as the package's `__init__` runs, so the two modules that do it are imported ahead of it.
    """
    if "gradio" in sys.modules:
        return
    spec: Any = find_spec("gradio")
    package = sys.modules["gradio"] = module_from_spec(spec)
    classes, events = import_module("gradio.component_meta"), import_module("gradio.events")
    with replaced(classes, "create_or_modify_pyi", _nothing), replaced(events.EventListener, "set_doc", _nothing):
        spec.loader.exec_module(package)


@contextmanager
def gradio_without_applications() -> Iterator[None]:
    """Within the block, building a page makes no web application. Gradio would make three, and serves none of them.

    Set the page's `app` to the one that mounting it makes.
    """
    from gradio.routes import App

    with replaced(App, "create_app", _nothing):
        yield


@cache
def import_onnx_messages() -> Any:
    """The classes of ONNX's file format, without the rest of its package.

    That imports ml_dtypes, which takes most of a second to register its types with NumPy.
    """
    package: Any = find_spec("onnx")
    spec: Any = spec_from_file_location("onnx.onnx_ml_pb2", Path(package.origin).with_name("onnx_ml_pb2.py"))
    spec.loader.exec_module(messages := module_from_spec(spec))
    return messages


@contextmanager
def ray_without_api_server() -> Iterator[None]:
    """Within the block, a Ray instance starts without its API server, which Ray Data does not need.

    Even with the dashboard and usage statistics off, that server asks the cloud providers' metadata addresses where it
    is running. If Ray has renamed the method, this raises before the block, so Ray never starts unprotected.
    """
    from ray._private.node import Node

    with replaced(Node, "start_api_server", _nothing):
        yield


def slow_gradio_polling(page: "gradio.Blocks") -> None:
    """Gradio polls an idle queue every millisecond, which takes 7% of a core, and the GIL from threads with work."""
    for name, seconds in GRADIO_POLL_SECONDS.items():
        setattr(page._queue, name, seconds)


def _nothing(*_arguments: object, **_options: object) -> None:
    pass
