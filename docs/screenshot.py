"""Retake the README's screenshot from a running demo: python docs/screenshot.py [ADDRESS]"""

import io
import shutil
from pathlib import Path
from typing import Annotated

import typer
from PIL import Image
from playwright.sync_api import sync_playwright


def main(address: Annotated[str, typer.Argument()] = "http://127.0.0.1:7860") -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 900}, device_scale_factor=1.25)
        page.set_default_timeout(120_000)
        page.goto(address)
        page.locator("#examples button").nth(2).click()
        page.wait_for_selector(".caption")
        page.mouse.move(0, 0)
        page.wait_for_timeout(2000)
        boxes = [page.locator(part).bounding_box() for part in ("#results", "#examples")]
        bottom = max(box["y"] + box["height"] for box in boxes if box)
        clip = {"x": 0, "y": 0, "width": 1280, "height": bottom + 4}
        shot = page.screenshot(full_page=True, clip=clip, style="#results ~ * { opacity: 0 }")
    Image.open(io.BytesIO(shot)).save(Path(__file__).with_name("demo.webp"), quality=85)


if __name__ == "__main__":
    typer.run(main)
