"""The Gradio demo: a photo, and two systems' captions side by side."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import FastAPI

from noc.gallery.store import LONGEST_MEANING, LONGEST_NAME
from noc.images import MAX_BYTES, MAX_PIXELS
from noc.records import DEFAULT_SYSTEMS, SYSTEMS, THRESHOLD
from noc.web import cards
from noc.web.access import ApiKey
from noc.web.examples import CREDIT
from noc.web.gradio_guard import guards
from noc.web.handlers import Demo
from noc.web.uploads import KEEP_SECONDS

TITLE = "Novel Object Captioning"
MOST_VISITS = 200
"""Gradio keeps a copy of the page's state for each visit, and by default for 10,000 of them."""
SIGN_IN = "This demo needs the server's API key. Give any name, and the key as the password."
LOCAL_FILE = {"additional_description": "A local file, as handle_file(path). URLs are not fetched."}
ON_RETRY = "element.addEventListener('click', (event) => event.target.matches('.retry') && trigger('click'));"
HEADING = f"""<h1>{TITLE}</h1>
<p class="muted">One photo, two captioners: compare what each says, and how sure it is.</p>"""
FOOTER = f"""<p class="muted">Photos of up to {MAX_BYTES // 10**6} MB and {MAX_PIXELS // 10**6} megapixels. Uploads are
deleted within {KEEP_SECONDS // 60} minutes. A person is named only if this server's operator has enrolled them from
photos; nobody else is recognised, and no face data of theirs is kept. After Venugopalan et al. 2017 and Tran et al.
2016. {CREDIT}</p>"""


def build_page(demo: Demo) -> gr.Blocks:
    gr.set_static_paths(list(demo.examples))  # Served where they lie, so that sweeping the uploads leaves them be.
    with gr.Blocks(title=TITLE, analytics_enabled=False, fill_width=True) as page, gr.Column(elem_id="page"):
        lessons = gr.State([], time_to_live=3600)
        gr.HTML(HEADING, padding=False)
        with gr.Row():
            with gr.Column(scale=2, min_width=300):
                sources: Any = ["upload", "clipboard", "webcam"]
                photo = gr.Image(label="Photo", sources=sources, height=350, buttons=[], elem_id="photo")
                # Gradio's own decoding garbles several formats, so the handlers take the file untouched.
                photo.preprocess = lambda payload: payload.path if payload else None  # type: ignore[method-assign]
                photo.api_info_as_input = lambda: photo.api_info() | LOCAL_FILE  # type: ignore[method-assign]
                samples = [[str(path)] for path in demo.examples]
                gallery = gr.Dataset(
                    label="Examples", components=[photo], samples=samples, type="index", elem_id="examples"
                )
            with gr.Column(scale=4, min_width=300):
                choices = [(cards.SYSTEMS[system][0], system) for system in SYSTEMS]
                with gr.Row(elem_id="systems"):
                    sides = [
                        gr.Dropdown(
                            choices, value=system, label=label, filterable=False, min_width=120, container=False
                        )
                        for system, label in zip(DEFAULT_SYSTEMS, ("First system", "Second system"), strict=True)
                    ]
                results = gr.HTML(cards.render_cards(), js_on_load=ON_RETRY, padding=False, elem_id="results")
        with gr.Row():
            with gr.Column(scale=2, min_width=300):
                info = "Below this confidence a caption is marked unsure, and the pipeline backs off."
                threshold = gr.Slider(0, 1, THRESHOLD, step=0.05, label="Back-off threshold", info=info)
            with gr.Column(scale=4, min_width=300), gr.Accordion("Teach a new object", open=False, elem_id="teach"):
                gr.HTML(
                    '<p class="muted">The lesson is yours alone, and ends when you leave this page.</p>', padding=False
                )
                with gr.Row():
                    name = gr.Textbox(label="Name", max_length=LONGEST_NAME, max_lines=1)
                    meaning = gr.Textbox(label="Meaning (optional)", max_length=LONGEST_MEANING, max_lines=1)
                photos = gr.File(label="A few photos of it (optional)", file_count="multiple", height=150)
                teach = gr.Button("Teach", variant="primary")
                taught = gr.HTML(padding=False, elem_id="lessons")
        gr.HTML(FOOTER, padding=False)

        inputs = [photo, threshold, lessons, *sides]
        quiet: dict[str, Any] = {"api_visibility": "undocumented", "show_progress": "minimal"}
        gr.on([photo.input, results.click], demo.receive, inputs, [photo, results], trigger_mode="always_last", **quiet)
        gallery.click(demo.example, [gallery, *inputs[1:]], [photo, results], **quiet)
        choosing = [threshold.change, *(side.change for side in sides)]
        gr.on(choosing, demo.refresh, inputs, results, trigger_mode="always_last", **quiet)
        form = [name, meaning, photos]
        teach.click(demo.teach, [*form, lessons], [lessons, taught, *form], **quiet).then(
            demo.refresh, inputs, results, **quiet
        )

        for_clients = gr.Button(visible=False).click
        for_clients(demo.describe, [photo, threshold, lessons], results, api_name="describe")
        for_clients(demo.records, [photo, threshold, *sides], gr.JSON(visible=False), api_name="records")
    page.state_session_capacity = MOST_VISITS
    # Every event goes straight on to the caption queue, which the API shares, and is refused there if that is full.
    os.environ.setdefault("GRADIO_ANALYTICS_MAX_EVENTS", "100")  # Gradio tabulates them all after every event.
    os.environ.setdefault("GRADIO_ANALYTICS_CACHE_FREQUENCY", str(10**9))
    page.queue(default_concurrency_limit=None)
    # Gradio polls its queue every millisecond, which takes 7% of a core, and the GIL from whoever has work to do.
    page._queue.sleep_when_free, page._queue.progress_update_sleep_when_free = 0.02, 0.1
    return page


def mount_demo(app: FastAPI, demo: Demo, key: ApiKey, root_path: str = "") -> Callable[[], None]:
    """Mount at the root, so after every other route. Gives a function that lets go of open pages, for shutting down.

    Whatever the page can do, a script can do through Gradio's API. So a key that is set guards the page too.
    """
    fonts: dict[str, Any] = {"font": ["system-ui", "sans-serif"], "font_mono": ["ui-monospace", "monospace"]}
    page = build_page(demo)
    gr.mount_gradio_app(
        app,
        page,
        path="",
        root_path=root_path,
        app_kwargs=guards(),
        auth=(lambda _name, password: key.accepts(password)) if key.is_set else None,
        auth_message=SIGN_IN,
        theme=gr.themes.Default(primary_hue="indigo", neutral_hue="slate", radius_size="lg", **fonts),
        css_paths=Path(__file__).with_name("demo.css"),
        head_paths=Path(__file__).with_name("head.html"),
        footer_links=[],
        run_history=False,
        show_error=False,
        max_file_size=MAX_BYTES,
        ssr_mode=False,
        enable_monitoring=False,
        mcp_server=False,
    )
    mounted: Any = app.routes[-1]
    return mounted.app.stop_event.set
