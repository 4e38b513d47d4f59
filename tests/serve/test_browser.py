import os
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from support import media

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")


def test_captions_arrive_from_the_camera_and_from_a_file(serving, video_model, tmp_path):
    times = np.arange(50) / 25
    camera = media.write_video(
        tmp_path / "camera.y4m", [media.scene(t, "blue") for t in times], times, "rawvideo"
    )
    chosen = media.write_video(
        tmp_path / "green.webm", [media.scene(t, "green") for t in times], times, "libvpx-vp9"
    )
    fake = [
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
        f"--use-file-for-fake-video-capture={camera}",
    ]
    with serving(video_model[1], "--waitk", 1) as address, sync_playwright() as playwright:
        page, problems = (
            playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET + fake).new_page(),
            [],
        )
        page.on("pageerror", lambda error: problems.append(error))
        page.goto(f"http://{address}/")
        captions = page.get_by_role("log", name="Captions")
        page.get_by_role("button", name="Start camera").click()
        expect(captions).to_contain_text("blue & <b> moves", timeout=60_000)
        expect(page.locator("#lag")).to_contain_text("Lag")
        if picture := os.environ.get("SLT_SCREENSHOT"):
            page.screenshot(path=picture)
        page.get_by_role("button", name="Stop").click()
        expect(page.get_by_role("status")).to_have_text("Finished.", timeout=60_000)

        page.set_input_files("#file", chosen)
        expect(captions).to_contain_text("green &", timeout=60_000)
        expect(page.get_by_role("status")).to_have_text("Finished.", timeout=60_000)
        assert not problems and captions.locator("b").count() == 0
