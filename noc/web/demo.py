"""The Gradio demo: a photo, and the two captions side by side."""

from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import FastAPI

from noc.engine import Engine
from noc.errors import NocError
from noc.gallery.store import LONGEST_MEANING, LONGEST_NAME, Entry, checked_name, entry_id
from noc.images import MAX_BYTES, MAX_PIXELS, load_image
from noc.records import DEFAULT_SYSTEMS, THRESHOLD
from noc.web.cards import render_cards, render_lessons
from noc.web.examples import CREDIT, example_photos
from noc.web.uploads import KEEP_SECONDS

TITLE = "Novel Object Captioning"
MOST_WAITING = 16
MOST_LESSONS = 10
MOST_LESSON_PHOTOS = 10
EXPIRED = f"uploads are deleted after {KEEP_SECONDS // 60} minutes; please add the photo again"
HEADING = f"""<h1>{TITLE}</h1>
<p class="muted">One photo, two captioners: compare what each says, and how sure it is.</p>"""
FOOTER = f"""<p class="muted">Photos of up to {MAX_BYTES // 10**6} MB and {MAX_PIXELS // 10**6} megapixels. Uploads are
deleted after {KEEP_SECONDS // 60} minutes. A person is named only if this server's operator has enrolled them from
photos; nobody else is recognised, and no face data of theirs is kept. After Venugopalan et al. 2017 and Tran et al.
2016. {CREDIT}</p>"""


class Demo:
    """The page's event handlers."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def describe(self, path: str | None, threshold: float, lessons: list[Entry]) -> str:
        """Caption a photo with both systems."""
        return self.receive(path, threshold, lessons)[1]

    def receive(self, path: str | None, threshold: float, lessons: list[Entry]) -> tuple[Any, str]:
        """Caption a new photo, and replace it on the page with a preview that every browser can show."""
        if not path:
            return None, render_cards()
        try:
            preview = load_image(_unexpired(path))
            records = self._engine.records("", preview, DEFAULT_SYSTEMS, threshold, lessons)
        except NocError as error:
            return None, render_cards(problem=f"This photo could not be captioned: {error}.")
        return preview, render_cards(records, threshold)

    def teach(
        self, name: str | None, meaning: str | None, photos: list[str] | None, lessons: list[Entry]
    ) -> tuple[list[Entry], str, Any, Any, Any]:
        """Add a lesson and empty the form; on bad input, say why and leave the form as it is."""
        try:
            name = checked_name(name or "")
            if entry_id(name) in {lesson.id for lesson in lessons}:
                raise NocError(f"you have already taught {name!r}")
            if len(lessons) >= MOST_LESSONS or len(photos or []) > MOST_LESSON_PHOTOS:
                raise NocError(f"a visit takes {MOST_LESSONS} lessons, of {MOST_LESSON_PHOTOS} photos each at most")
            lesson = self._engine.lesson(name, meaning or "", [_unexpired(photo) for photo in photos or []])
        except NocError as error:
            note = render_lessons([lesson.name for lesson in lessons], f"Nothing was taught: {error}.")
            return lessons, note, gr.skip(), gr.skip(), gr.skip()
        lessons = [*lessons, lesson]
        return lessons, render_lessons([lesson.name for lesson in lessons]), "", "", None


def _unexpired(path: str) -> Path:
    if not Path(path).is_file():
        raise NocError(EXPIRED)
    return Path(path)


def build_page(demo: Demo) -> gr.Blocks:
    examples = example_photos()
    gr.set_static_paths(list(examples))  # Served where they lie, so that sweeping the uploads leaves them be.
    with gr.Blocks(title=TITLE, analytics_enabled=False, fill_width=True) as page, gr.Column(elem_id="page"):
        lessons = gr.State([], time_to_live=3600)
        gr.HTML(HEADING, padding=False)
        with gr.Row():
            with gr.Column(scale=2, min_width=300):
                sources: Any = ["upload", "clipboard", "webcam"]
                photo = gr.Image(label="Photo", sources=sources, height=350, format="png", buttons=[], elem_id="photo")
                # Gradio's own decoding garbles several formats, so the handlers take the file untouched.
                photo.preprocess = lambda payload: payload.path if payload else None  # type: ignore[method-assign]
                samples = [[str(path)] for path in examples]
                gallery = gr.Dataset(
                    label="Examples", components=[photo], samples=samples, type="index", elem_id="examples"
                )
            with gr.Column(scale=4, min_width=300):
                results = gr.HTML(render_cards(), padding=False, elem_id="results")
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

        inputs = [photo, threshold, lessons]
        quiet: dict[str, Any] = {
            "api_visibility": "undocumented",
            "concurrency_id": "engine",
            "show_progress": "minimal",
        }
        photo.input(demo.receive, inputs, [photo, results], trigger_mode="always_last", **quiet)
        gallery.click(
            lambda index, *rest: demo.receive(str(examples[index]), *rest),
            [gallery, *inputs[1:]],
            [photo, results],
            **quiet,
        )
        threshold.change(
            demo.describe, inputs, results, api_name="describe", trigger_mode="always_last", concurrency_id="engine"
        )
        form = [name, meaning, photos]
        teach.click(demo.teach, [*form, lessons], [lessons, taught, *form], **quiet).then(
            demo.describe, inputs, results, **quiet
        )
    return page.queue(max_size=MOST_WAITING)


def mount_demo(app: FastAPI, engine: Engine) -> None:
    """Mount at the root, so after every other route."""
    fonts: dict[str, Any] = {"font": ["system-ui", "sans-serif"], "font_mono": ["ui-monospace", "monospace"]}
    gr.mount_gradio_app(
        app,
        build_page(Demo(engine)),
        path="",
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
