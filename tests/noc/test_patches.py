"""What each patch assumes about its library. Ray is only read here, and never imported or started."""

import ast
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest

from noc.patches import GRADIO_POLL_SECONDS, replaced, slow_gradio_polling


def source_of(package, file):
    return (Path(find_spec(package).origin).parent / file).read_text("utf-8")


def callers(source, callee):
    """The names of the functions that call something whose dotted name ends in `callee`."""
    return {
        function.name
        for function in ast.walk(ast.parse(source))
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef)
        for call in ast.walk(function)
        if isinstance(call, ast.Call) and ast.unparse(call.func).endswith(callee)
    }


def test_an_attribute_is_put_back_after_an_error_and_a_missing_one_stops_the_block():
    owner = SimpleNamespace(value=1)
    with pytest.raises(KeyError, match="2"), replaced(owner, "value", 2):
        raise KeyError(owner.value)
    with pytest.raises(AttributeError), replaced(owner, "renamed", 2):
        pytest.fail("the block ran")
    assert vars(owner) == {"value": 1}


def test_inflect_is_imported_without_type_checks_and_typeguard_is_left_as_it_was():
    assert "@typechecked" in source_of("inflect", "__init__.py"), "inflect no longer needs the patch"
    code = (
        "import typeguard; from noc.patches import import_inflect\n"
        "typeguard.config.debug_instrumentation = True\n"  # It then prints each function that it compiles.
        "before = typeguard.typechecked\n"
        "print(import_inflect().engine().plural_noun('goose'), typeguard.typechecked is before)"
    )
    done = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("geese True\n", "")


def test_pytorchs_kernels_without_data_are_put_off_until_a_library_needs_them():
    assert "from torch import _meta_registrations" in source_of("torch", "__init__.py"), "the patch no longer applies"
    code = (
        "import importlib.util, sys; from noc.patches import import_torch; import_torch(); import torch\n"
        "print('torch._decomp' in sys.modules); importlib.util.find_spec('transformers')\n"
        "empty = torch.empty(2, 3, device='meta')\n"
        "print(*empty.nanmedian(1).values.shape)"
    )
    done = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True)
    assert done.stdout == "False\n2\n"


def test_gradio_is_imported_whole_without_opening_a_stub_and_is_left_as_it_was():
    assert callers(source_of("gradio", "component_meta.py"), "create_or_modify_pyi"), "Gradio no longer needs the patch"
    code = (
        "import sys; from noc.patches import gradio_without_applications, import_gradio\n"
        "sys.addaudithook(lambda event, about: event == 'open' and str(about[0]).endswith('.pyi') and print(about))\n"
        "import_gradio(); import gradio as gr\n"
        "with gradio_without_applications(), gr.Blocks(analytics_enabled=False) as page: gr.Button().click(str)\n"
        "print(len(page.fns), page.app, type(page.queue().app).__name__, gr.events.EventListener.set_doc.__name__)"
    )
    done = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True)
    assert done.stdout == "1 None App set_doc\n"


def test_onnxs_messages_are_imported_without_its_package():
    code = "import sys, noc.patches as p; p.import_onnx_messages().ModelProto(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert "google.protobuf" in modules
    assert not {"onnx", "ml_dtypes"} & set(modules)
    assert "import ml_dtypes" in source_of("onnx", "_mapping.py"), "onnx no longer needs the patch"


def test_the_patched_method_is_still_what_starts_rays_api_server():
    node, services = source_of("ray", "_private/node.py"), source_of("ray", "_private/services.py")
    (node_class,) = (one for one in ast.parse(node).body if isinstance(one, ast.ClassDef) and one.name == "Node")
    assert "start_api_server" in {one.name for one in node_class.body if isinstance(one, ast.FunctionDef)}
    assert callers(node, "self.start_api_server") == {"start_head_processes"}
    assert callers(node, "services.start_api_server") == {"start_api_server"}
    assert not callers(source_of("ray", "_private/worker.py"), "start_api_server")
    functions = [one for one in ast.parse(services).body if isinstance(one, ast.FunctionDef)]
    assert [one.name for one in functions if "'dashboard.py'" in ast.unparse(one)] == ["start_api_server"]


def test_rays_api_server_is_still_what_asks_the_metadata_addresses():
    usage = source_of("ray", "_common/usage/usage_lib.py")
    assert callers(usage, "get_cloud_from_metadata_requests") == {"get_cluster_config_to_report"}
    assert not callers(usage, "get_cluster_config_to_report")
    server = source_of("ray", "dashboard/modules/usage_stats/usage_stats_head.py")
    assert callers(server, "get_cluster_config_to_report") == {"run"}


def test_gradios_queue_still_sleeps_by_the_patched_attributes():
    import gradio as gr

    page, source = gr.Blocks(analytics_enabled=False).queue(), source_of("gradio", "queueing.py")
    assert all(f"asyncio.sleep(self.{name})" in source for name in GRADIO_POLL_SECONDS)
    assert GRADIO_POLL_SECONDS.keys() <= vars(page._queue).keys()
    slow_gradio_polling(page)
    assert page._queue.sleep_when_free == 0.02
