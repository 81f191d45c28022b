"""Puts the web parts together and serves them: the demo at /, raters at /rate/KEY and analysts at /admin."""

import os
import re
import sys
import threading
import webbrowser
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from human_eval.errors import HumanEvalError
from noc.cli.options import Device, ShippedConfidence, Weights, tell
from noc.errors import NocError
from noc.patches import import_gradio
from noc.startup import loading
from noc.web.space import adopt_space_settings
from noc.web.worker import CaptionerOptions, CaptionerWorker

if TYPE_CHECKING:  # The captioner's process imports this module too, and should not pay for the web libraries.
    from fastapi import FastAPI

    from noc.web.demo.handlers import Demo
    from noc.web.demo.tabs import Tab

cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@dataclass(frozen=True)
class Voting:
    """The study that takes visitors' votes, the limit for one address, and the systems, if not the usual ones."""

    study: str = "demo-votes"
    limit: str = "30/minute;500/day"
    systems: Sequence[str] = ()


def _checked_root(path: str) -> str:
    if not re.fullmatch(r"(/[\w.~-]+)*/?", path, re.ASCII):
        raise typer.BadParameter("it must look like /captions")
    return path.rstrip("/")


@cli.command()
def serve(
    host: Annotated[str, typer.Option(envvar="GRADIO_SERVER_NAME", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, envvar="GRADIO_SERVER_PORT", help="0 takes any free port.")
    ] = 7860,
    demo: Annotated[bool, typer.Option(help="Serve the captioners too, and not only the studies.")] = True,
    open_browser: Annotated[bool, typer.Option("--open", help="Open the page in a browser once it is ready.")] = False,
    root_path: Annotated[
        str, typer.Option(callback=_checked_root, help="The sub-path that a reverse proxy strips, such as /captions.")
    ] = "",
    access_log: Annotated[bool, typer.Option("--access-log", help="Log every request, not only failures.")] = False,
    voting: Annotated[bool, typer.Option(help="Let the demo's visitors vote on pairs of captions.")] = True,
    vote_study: Annotated[str, typer.Option(help="The study for their votes. The first creates it.")] = Voting.study,
    vote_limit: Annotated[str, typer.Option(help="How many votes may come from one address.")] = Voting.limit,
    vote_system: Annotated[
        list[str] | None,
        typer.Option(help="A system to vote on; repeat it. By default noc, compositional, dcc, lrcn and your own."),
    ] = None,
    weights: Weights = None,
    device: Device = "auto",
    shipped_confidence: ShippedConfidence = False,
) -> None:
    """Serve the demo, the captioning API, the raters' page and the analysts' page.

    Set NOC_API_KEY to require a key for the API and the demo.
    """
    with ExitStack() as stack:
        if demo:
            tell("Loading the captioners. A first run downloads the backbone and prepares it, which takes minutes.")
            options = CaptionerOptions(weights, device, shipped_confidence)
            worker = stack.enter_context(closing(CaptionerWorker(options.load)))
        with loading():  # On another core than the captioner's process, which is loading meanwhile.
            from noc.web import server

            app = _with_studies(access_log)
            votes = Voting(vote_study, vote_limit, vote_system or ()) if voting else None
            on_stop = [_add_captioners(app, stack, worker, root_path, device, votes)] if demo else []
        listener = stack.enter_context(server.listen(host, port))
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        if demo:
            tell(f"Demo: {url}/\nAPI: {url}/docs")
        tell(f"Studies: {url}/admin (sign in with `human-eval admin-token`)")
        if root_path:
            tell(f"Browsers must come through the proxy, at {root_path}/.")
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[url if demo else f"{url}/admin"], daemon=True).start()
        server.run(app, listener, root_path, on_stop)


def _with_studies(access_log: bool) -> "FastAPI":
    from fastapi_offline import FastAPIOffline

    from human_eval.config import StudyEnvironment
    from human_eval.web.server import install
    from noc.config import NocEnvironment
    from noc.web.logs import start_logging

    start_logging(access_log, secrets=[StudyEnvironment().admin_token, NocEnvironment().api_key])
    # FastAPI's own documentation pages load scripts from other hosts.
    app = FastAPIOffline(title="Novel Object Captioning", redoc_url=None)
    app.get("/healthz", summary="Check that the server is ready", tags=["Server"])(_healthy)
    install(app)
    return app


async def _healthy() -> dict[str, str]:
    """Answers once all that was asked for is ready."""
    return {"status": "ok"}


def _add_captioners(
    app: "FastAPI", stack: ExitStack, worker: CaptionerWorker, root_path: str, device: str, voting: Voting | None
) -> Callable[[], None]:
    """Add the API and the demo, and wait for the models. Gives a function that closes the demo's open streams."""
    from noc.web.demo.uploads import private_uploads

    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    uploads = stack.enter_context(private_uploads())
    import_gradio()
    from noc.web.access import ApiKey
    from noc.web.api import azure
    from noc.web.api import describe as api
    from noc.web.demo.handlers import Demo
    from noc.web.demo.page import mount_demo
    from noc.web.queue import CaptionQueue

    queue, key = CaptionQueue(worker.run, device=device), ApiKey()
    stack.callback(queue.close)
    app.include_router(api.router(queue, key))
    app.include_router(azure.router(queue, key))
    demo = Demo(queue, uploads)
    tabs = [_voting_tab(app, stack, demo, voting)] if voting else []
    close_streams = mount_demo(app, demo, key, root_path, tabs)
    worker.ready.result()
    return close_streams


def _voting_tab(app: "FastAPI", stack: ExitStack, demo: "Demo", voting: Voting) -> "Tab":
    """The one place where the demo meets a study."""
    from human_eval.web.ballot_box import StudyBallotBox
    from human_eval.web.space import is_ephemeral
    from noc.web.demo.voting.booth import Booth
    from noc.web.demo.voting.tab import voting_tab

    box = stack.enter_context(closing(StudyBallotBox(app.state.database, voting.study)))
    return voting_tab(Booth(demo, box, voting.limit, voting.systems), is_ephemeral())


def main() -> None:
    adopt_space_settings()
    try:
        cli()
    except (NocError, HumanEvalError, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
