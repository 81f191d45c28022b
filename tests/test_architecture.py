"""The architecture page's examples, followed to the letter in a copy of the package."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from tests.photos import PHOTOS

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/architecture.md").read_text()
USE = """
import sys
from noc.cli.program import app
from noc.web.api.describe import Systems
from noc.web.demo.cards import render_cards

app(["caption", sys.argv[1], "--system", "top-tag", "--output", "records.jsonl"], standalone_mode=False)
app(["features", "photos", "--backbone", "thumbnail", "--output", "features.npz"], standalone_mode=False)
print(render_cards(systems=["top-tag"]), Systems.__metadata__[0].description)
"""


def follow(title, tree):
    section = PAGE.split(f"## {title}\n")[1].split("\n## ")[0]
    source, line = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    file = tree / re.search(r"Write `(\S+)`", section)[1]
    file.parent.mkdir(exist_ok=True)
    file.write_text(source)
    table, registry = re.search(r"add a line to `(\w+)` in `(\S+)`", section).groups()
    (tree / registry).write_text((tree / registry).read_text().replace(f"{table} = {{\n", f"{table} = {{\n{line}"))


def test_a_system_and_a_backbone_are_each_added_by_a_file_and_a_line(tmp_path):
    shutil.copytree(ROOT / "noc", tmp_path / "noc")
    follow("Adding a system", tmp_path)
    follow("Adding a backbone", tmp_path)
    (tmp_path / "photos").mkdir()
    Image.new("RGB", (9, 9), "red").save(tmp_path / "photos/red.png")
    cat = PHOTOS["chelsea"]
    ran = subprocess.run([sys.executable, "-c", USE, cat], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    record = json.loads((tmp_path / "records.jsonl").read_text())
    assert (record["system"], "cat" in record["caption"], 0 < record["confidence"] < 1) == ("top-tag", True, True)
    assert np.load(tmp_path / "features.npz")["embeddings"].tolist() == [[1, 0, 0] * 16]
    assert "<h2>Top tag</h2>" in ran.stdout
    assert "Any of top-tag, noc" in ran.stdout


def test_every_module_that_the_docs_name_exists():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    texts = (re.sub(r"## Adding a.*?(?=\n## )", "", page.read_text(), flags=re.DOTALL) for page in pages)
    named = {path for text in texts for path in re.findall(r"`((?:noc|human_eval|db|tests)/[\w/.-]+)`", text)}
    assert len(named) > 20
    assert [path for path in sorted(named) if not (ROOT / path).exists()] == []
