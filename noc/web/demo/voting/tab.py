"""The demo's voting tab."""

from pathlib import Path

import gradio as gr

from noc.web.demo.cards import templates
from noc.web.demo.handlers import Demo
from noc.web.demo.tabs import Tab, page_endpoint
from noc.web.demo.voting.booth import MAX_SEEN, Booth

_HERE = Path(__file__).parent


def voting_tab(booth: Booth, ephemeral: bool = False) -> Tab:
    def build(_demo: Demo) -> None:
        markup = templates.get_template("voting/tab.html").render(systems=booth.systems.values(), ephemeral=ephemeral)
        script = f"{(_HERE / 'voting.js').read_text('utf-8')}\nnew Voting(element, new Seen({MAX_SEEN}));"
        gr.HTML(markup, js_on_load=script)
        page_endpoint(booth.ballot, "ballot")
        page_endpoint(booth.vote, "vote")
        page_endpoint(booth.standings, "standings")

    return Tab("vote", "Vote", build, beside_photo=True, styles=[_HERE / "voting.css"])
