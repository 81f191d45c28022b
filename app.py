"""Puts the web parts together and serves them: the demo at /, raters at /rate/KEY and analysts at /admin."""

import os
import signal
import socket
import sys
import threading
import webbrowser
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer
import uvicorn
from fastapi import FastAPI

from human_eval.errors import HumanEvalError
from noc.commands.options import Device, ShippedConfidence, Weights
from noc.errors import NocError

cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@cli.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 7860,
    demo: Annotated[bool, typer.Option(help="Serve the captioners too, and not only the studies.")] = True,
    open_browser: Annotated[bool, typer.Option("--open", help="Open the page in a browser once it is ready.")] = False,
    weights: Weights = None,
    device: Device = "cpu",
    shipped_confidence: ShippedConfidence = False,
) -> None:
    """Serve the demo, the raters' page and the analysts' page."""
    from human_eval.server import install

    # FastAPI's own documentation pages load scripts from other hosts.
    app = FastAPI(title="Novel Object Captioning", docs_url=None, redoc_url=None)
    app.get("/healthz")(_healthy)
    install(app)
    with ExitStack() as stack:
        if demo:
            print("Loading the captioners. A first run downloads the backbone, 1.5 GB.", file=sys.stderr)
            _add_captioners(app, stack, weights, device, shipped_confidence)
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listener = stack.enter_context(socket.create_server((host, port), family=family, backlog=2048))
        except OSError as error:
            sys.exit(f"Error: cannot listen on {host}, port {port} ({error.strerror}); choose another with --port")
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Else each reply waits 40 ms.
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        print(
            f"Demo: {url}/\n" * demo + f"Studies: {url}/admin (sign in with `human-eval admin-token`)",
            file=sys.stderr,
            flush=True,
        )
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[url if demo else f"{url}/admin"], daemon=True).start()
        # Uvicorn raises the signal again once it has shut down, which by default would leave the uploads behind.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        # An access log would hold raters' ids and study keys.
        uvicorn.Server(uvicorn.Config(app, access_log=False)).run([listener])


async def _healthy() -> dict[str, str]:
    """Answers once all that was asked for is ready."""
    return {"status": "ok"}


def _add_captioners(app: FastAPI, stack: ExitStack, weights: Path | None, device: str, shipped: bool) -> None:
    from noc.web.uploads import private_uploads

    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    stack.enter_context(private_uploads())
    from noc.engine import Engine
    from noc.web import api
    from noc.web.demo import mount_demo

    engine = Engine(weights, device, shipped)
    engine.warm_up()
    app.add_middleware(api.BodyLimit)
    app.include_router(api.router(engine))
    mount_demo(app, engine)


def main() -> None:
    try:
        cli()
    except (NocError, HumanEvalError, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
