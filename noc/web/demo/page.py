"""The Gradio demo: a photo, and two systems' captions side by side."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import FastAPI

from noc.config import THRESHOLD
from noc.files.images import MAX_BYTES, MAX_PIXELS
from noc.patches import gradio_without_applications, slow_gradio_polling
from noc.perception.gallery.store import MAX_MEANING_LENGTH, MAX_NAME_LENGTH
from noc.systems.registry import DEFAULT_SYSTEMS
from noc.web.access import ApiKey
from noc.web.demo import cards, folder_tab
from noc.web.demo.examples import EXAMPLES
from noc.web.demo.gradio_guard import guards
from noc.web.demo.handlers import Demo
from noc.web.demo.lessons import MAX_LESSON_PHOTOS
from noc.web.demo.tabs import Tab, page_endpoint
from noc.web.demo.uploads import KEEP_SECONDS
from noc.web.jobs import MAX_CAPTION_LENGTH

TITLE = "Novel Object Captioning"
OWN_TABS = [folder_tab.TAB]
MAX_VISITS = 200
"""Gradio keeps a copy of the page's state for each visit, and by default for 10,000 of them."""
SIGN_IN = (  # Some browsers keep no cookie for a frame on another site, such as a Space's.
    "This demo needs the server's API key. Give any name, and the key as the password. If this form comes back, "
    '<a href="./" target="_blank" style="text-decoration: underline">open it in a tab of its own</a>.'
)
FOLDER = Path(__file__).parent
SCRIPTS = ("requests.js", "photo-box.js", "tab-bar.js", "cards.js", "own-caption.js", "teaching.js", "visit.js")
STYLES = ("demo.css", "compare.css", "explanation.css")


def build_page(demo: Demo, tabs: Sequence[Tab]) -> gr.Blocks:
    """The photo and the cards belong to `visit.js`, since Gradio's events cannot drop a reply that comes too late."""
    gr.set_static_paths(list(demo.examples))  # Served where they lie, so that sweeping the uploads leaves them be.
    parts: Any = cards.templates.get_template("page.html").module
    defaults = {
        "settings": {"threshold": THRESHOLD, "systems": DEFAULT_SYSTEMS, "lessons": []},
        "outside": [system for system, entry in demo.queue.systems.items() if entry.external],
        "maxBytes": MAX_BYTES,
    }
    with gr.Blocks(title=TITLE, analytics_enabled=False, fill_width=True) as page, gr.Column(elem_id="page"):
        _html(parts.heading(TITLE, tabs))
        with gr.Row(elem_id="stage"):
            with gr.Column(scale=2, min_width=300, elem_id="chooser"):
                _html(parts.photo_box(defaults), elem_id="photo")
                _html(parts.examples(EXAMPLES), elem_id="examples")
            with gr.Column(scale=4, min_width=300):
                _add_panels(demo, [tab for tab in tabs if tab.beside_photo])
        _add_panels(demo, [tab for tab in tabs if not tab.beside_photo])
        footer = parts.footer(MAX_BYTES // 10**6, MAX_PIXELS // 10**6, KEEP_SECONDS // 60, EXAMPLES)
        _html(footer, js_on_load="\n".join((FOLDER / name).read_text("utf-8") for name in SCRIPTS))
        _add_client_endpoints(demo)
        page.unload(demo.leave)
    page.state_session_capacity = MAX_VISITS
    os.environ.setdefault("GRADIO_ANALYTICS_MAX_EVENTS", "100")  # Gradio tabulates them all after every event.
    os.environ.setdefault("GRADIO_ANALYTICS_CACHE_FREQUENCY", str(10**9))
    # Every event goes straight on to the caption queue, which the API shares, and is refused there if that is full.
    page.queue(default_concurrency_limit=None)
    slow_gradio_polling(page)
    return page


def _html(markup: str, elem_id: str | None = None, js_on_load: str | None = None) -> None:
    gr.HTML(str(markup), apply_default_css=False, elem_id=elem_id, js_on_load=js_on_load)


def _add_panels(demo: Demo, tabs: Sequence[Tab]) -> None:
    for tab in tabs:
        with gr.Column(elem_id=f"panel-{tab.name}", elem_classes="view"):
            tab.build(demo)


def _comparison(demo: Demo) -> None:
    limits = {"caption": MAX_CAPTION_LENGTH, "name": MAX_NAME_LENGTH, "meaning": MAX_MEANING_LENGTH}
    _html(
        cards.templates.get_template("compare.html").render(
            systems=demo.queue.systems,
            chosen=DEFAULT_SYSTEMS,
            threshold=THRESHOLD,
            limits=limits | {"photos": MAX_LESSON_PHOTOS},
        )
    )
    for handler in (demo.cards, demo.check, demo.teach):
        page_endpoint(handler, handler.__name__)


def _add_client_endpoints(demo: Demo) -> None:
    endpoint = gr.Button(visible=False).click
    photo = gr.Image(label="Photo", visible=False)
    threshold = gr.Number(THRESHOLD, minimum=0, maximum=1, label="Back-off threshold", visible=False)
    # Gradio's own decoding garbles several formats, so without `preprocess` the handlers get the file untouched.
    endpoint(demo.describe, [photo, threshold], gr.HTML(visible=False), api_name="describe", preprocess=False)
    choices = [(entry.title, system) for system, entry in demo.queue.systems.items()]
    systems = [
        gr.Dropdown(choices, value=system, label=label, visible=False)
        for system, label in zip(DEFAULT_SYSTEMS, ("First system", "Second system"), strict=True)
    ]
    endpoint(demo.records, [photo, threshold, *systems], gr.JSON(visible=False), api_name="records", preprocess=False)


def mount_demo(
    app: FastAPI, demo: Demo, key: ApiKey, root_path: str = "", tabs: Sequence[Tab] = ()
) -> Callable[[], None]:
    """Mount at the root, so after every other route. Gives a function that closes the streams of open pages.

    Whatever the page can do, a script can do through Gradio's API. So a key that is set guards the page too.
    """
    fonts: dict[str, Any] = {"font": ["system-ui", "sans-serif"], "font_mono": ["ui-monospace", "monospace"]}
    tabs = [Tab("compare", "Compare", _comparison, beside_photo=True), *tabs, *OWN_TABS]
    with gradio_without_applications():
        page = build_page(demo, tabs)
    gr.mount_gradio_app(
        app,
        page,
        path="",
        root_path=root_path,
        app_kwargs=guards(),
        auth=(lambda _name, password: key.accepts(password)) if key.is_set else None,
        auth_message=SIGN_IN,
        theme=gr.themes.Default(primary_hue="indigo", neutral_hue="slate", radius_size="lg", **fonts),
        css_paths=[*(FOLDER / name for name in STYLES), *(style for tab in tabs for style in tab.styles)],
        footer_links=[],
        run_history=False,
        show_error=False,
        max_file_size=MAX_BYTES,
        ssr_mode=False,
        enable_monitoring=False,
        mcp_server=False,
    )
    mounted: Any = app.routes[-1]
    page.app = mounted.app
    return mounted.app.stop_event.set
