"""The captions page and the report in Chromium. SLT_SCREENSHOTS names a folder for pictures."""

import csv
import json
import os
import re
import shutil
import threading
import time
from pathlib import Path

import av
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from slt_fairseq import Translator
from slt_fairseq.checkpoint import spec as model_spec
from slt_fairseq.features.stream import FeatureStream
from support import commands, media
from support.commands import SHARED, needs_shared, slt

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
TIMES = np.arange(50) / 25
# Keeps every camera that the page opens, so that a test can see whether one is still on.
WATCH_CAMERAS = """
window.cameras = [];
const openCamera = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (wish) => {
  const camera = await openCamera(wish);
  cameras.push(camera.getVideoTracks()[0]);
  return camera;
};
"""
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
expect.set_options(timeout=60_000)


def scenes(colour):
    return [media.scene(second, colour) for second in TIMES]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    camera = tmp_path_factory.mktemp("camera") / "camera.y4m"
    media.write_video(camera, scenes("blue"), TIMES, "rawvideo")
    fake_camera = [
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
        f"--use-file-for-fake-video-capture={camera}",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET + fake_camera)


@pytest.fixture
def page(browser):
    permissions = ["camera", "clipboard-read", "clipboard-write"]
    with browser.new_context(permissions=permissions) as context:
        page = context.new_page()
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.add_init_script(WATCH_CAMERAS)
        yield page
        assert not problems


@pytest.fixture(scope="module")
def server(serving, video_model):
    with serving(Translator.load(video_model[1]), waitk=1) as running:
        yield running


@pytest.fixture
def slowed(monkeypatch):
    """Every picture takes the server 0.3 s longer, so it is slower than the signing."""
    encode = FeatureStream._encode

    def slowly(stream):
        time.sleep(0.3 * len(stream._waiting))
        return encode(stream)

    monkeypatch.setattr(FeatureStream, "_encode", slowly)


def press(page, name):
    page.get_by_role("button", name=name).click()


def wait_for(page, state):
    expect(page.locator("body")).to_have_attribute("data-state", re.compile(state))
    return page.get_by_role("status").inner_text()


def choose(page, path):
    """Returns the last status."""
    page.set_input_files("#file", path)
    return wait_for(page, "finished|failed")


def captions(page):
    return " ".join(page.locator("#captions p").all_text_contents())


def cameras(page):
    return page.evaluate("cameras.map((camera) => camera.readyState)")


def saved(page, button):
    with page.expect_download() as download:
        press(page, button)
    return Path(download.value.path()).read_text(encoding="utf-8")


def photograph(page, name):
    if "SLT_SCREENSHOTS" in os.environ:
        page.screenshot(path=Path(os.environ["SLT_SCREENSHOTS"], f"{name}.png"), full_page=True)


def script_the_server(page):
    """Stand in for the server's side of the camera. Returns a function that sends an answer."""
    sockets = []

    def greet(socket):
        sockets.append(socket)
        socket.send(json.dumps({"type": "ready", "fps": 0.01, "unspaced": False}))

    def answer(text, sentence_ms=0, **others):
        words = [{"text": word, "time_ms": 0, "sentence_ms": sentence_ms} for word in text.split()]
        sockets[-1].send(json.dumps({"type": "words", "words": words, "sentences": [], **others}))

    page.route_web_socket(re.compile("/video"), greet)
    return answer


@pytest.fixture(scope="module")
def real_videos(once, frame_encoder, trained):
    """The three shortest How2Sign videos, and a model that knows them by heart."""
    videos = sorted((SHARED / "how2sign").rglob("*.mp4"), key=lambda path: path.stat().st_size)[:3]

    def make(out):
        out.mkdir()
        with next((SHARED / "how2sign").glob("*.csv")).open(encoding="utf-8") as file:
            texts = {
                row["SENTENCE_NAME"]: row["SENTENCE"]
                for row in csv.DictReader(file, delimiter="\t")
            }
        rows = ["features\ttext", *(f"{video}\t{texts[video.stem]}" for video in videos)]
        for split in ("train", "dev"):
            (out / f"{split}.tsv").write_text("\n".join(rows), encoding="utf-8")
        flags = ["--frame-encoder", frame_encoder, "--fps", 4, "--allow-leaks"]
        commands.prepare_tables(out, out / "data", *flags, frame_ms=None).ok()

    folder = once("real-videos", make) / "data"
    flags = [*commands.SIMULSLT, "--waitk", 2, "--standardize", "--max-update", 60]
    schedule = ["--validate-interval", 60, "--save-interval", 60]
    return videos, trained("real-video-model", folder, *flags, *schedule)


@needs_shared
def test_real_videos_give_what_translate_gives_on_a_slow_server(
    page, serving, real_videos, request
):
    videos, checkpoint = real_videos
    expected = slt("translate", checkpoint, *videos, "--waitk", 2).ok().splitlines()
    assert len(set(expected)) == 3
    subtitles = {}
    for name in ("srt", "vtt"):
        subtitles[name] = slt(
            "translate", checkpoint, videos[-1], "--waitk", 2, "--format", name
        ).ok()
    request.getfixturevalue("slowed")
    with serving(Translator.load(checkpoint), waitk=2) as server:
        page.goto(f"http://{server.address}/")
        for video, text in zip(videos, expected):
            assert choose(page, video).startswith("Finished.")
            assert captions(page) == text
        assert saved(page, "Save SRT") == subtitles["srt"]
        assert saved(page, "Save VTT") == subtitles["vtt"]


def test_a_double_click_starts_one_camera_which_stop_turns_off(page, server):
    page.goto(f"http://{server.address}/")
    page.evaluate("() => { camera.onclick(); camera.onclick() }")
    page.get_by_role("button", name="Start camera").dblclick(force=True)
    expect(page.get_by_role("log", name="Captions")).to_contain_text("blue & <b> moves")
    expect(page.locator("#lag")).to_contain_text("Lag")
    expect(page.get_by_role("button", name="Stop")).to_be_focused()
    assert cameras(page) == ["live"]
    page.keyboard.press("Enter")
    assert cameras(page) == ["ended"]
    assert wait_for(page, "finished|failed").startswith("Finished")
    expect(page.get_by_role("button", name="Start camera")).to_be_focused()
    assert page.locator("#captions b").count() == 0
    press(page, "Copy")
    expect(page.locator("#kept")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == captions(page) + "\n"
    assert saved(page, "Save text") == captions(page) + "\n"
    assert "blue &amp; &lt;b&gt; moves" in saved(page, "Save VTT")


def test_skipped_pictures_are_no_success(page, server, slowed):
    page.goto(f"http://{server.address}/")
    press(page, "Start camera")
    expect(page.get_by_role("status")).to_contain_text("being skipped")
    press(page, "Stop")
    assert "pictures were skipped" in wait_for(page, "finished|failed")


def test_a_hung_server_is_noticed_and_the_camera_goes_off(page, server):
    page.goto(f"http://{server.address}/")
    press(page, "Start camera")
    expect(page.get_by_role("log")).to_contain_text("blue")
    released = threading.Event()
    server.loop.call_soon_threadsafe(released.wait)
    try:
        expect(page.get_by_role("status")).to_contain_text("Waiting for the server")
        status = wait_for(page, "failed")
    finally:
        released.set()
    assert "does not answer. Restart `slt serve`" in status
    assert "incomplete" in status
    assert cameras(page) == ["ended"]
    expect(page.locator("#lag")).to_be_empty()
    photograph(page, "hung")


def write_sound(path):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("aac", rate=8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux(stream.encode(frame) + stream.encode())
    return path


def test_each_odd_file_gets_the_truth_and_a_way_on(page, server, tmp_path):
    page.goto(f"http://{server.address}/")
    unplayable = media.write_video(tmp_path / "old.avi", scenes("green"), TIMES, "mpeg4")
    assert "cannot show the video, but all of it was translated" in choose(page, unplayable)
    text = captions(page)
    assert text.startswith("green")

    status = choose(page, write_sound(tmp_path / "sound.mp4"))
    assert "sound.mp4: the file has no video stream. Choose another video" in status
    assert "the earlier ones" in status
    assert captions(page) == text

    whole = media.write_video(tmp_path / "whole.mp4", scenes("red"), TIMES, movflags="faststart")
    (tmp_path / "torn.mp4").write_bytes(whole.read_bytes()[: whole.stat().st_size * 3 // 4])
    assert re.match("Error: torn.mp4: the video is truncated", choose(page, tmp_path / "torn.mp4"))

    black = media.write_video(tmp_path / "black.mp4", [np.zeros((72, 128, 3), "u1")] * 9, TIMES[:9])
    assert choose(page, black).startswith("No words were found.")


def test_a_model_of_one_sentence_says_so_and_stops_at_its_limit(
    page, server, tmp_path, monkeypatch
):
    monkeypatch.setattr(model_spec.ModelSpec, "longest_sentence", 10)
    page.goto(f"http://{server.address}/")
    press(page, "Start camera")
    expect(page.get_by_role("status")).to_contain_text("one sentence at a time")
    assert "run `slt endless" in wait_for(page, "finished|failed")
    assert cameras(page) == ["ended"]
    status = choose(page, media.write_scene(tmp_path / "long.mp4", seconds=3))
    assert "at most 2 s. For longer recordings, run `slt endless" in status
    expect(page.get_by_role("button", name="Choose a video")).to_be_enabled()


@pytest.mark.parametrize(("width", "height"), [(320, 568), (720, 340), (1280, 720)])
def test_long_captions_fit_any_screen(page, server, width, height):
    page.set_viewport_size({"width": width, "height": height})
    answer = script_the_server(page)
    page.goto(f"http://{server.address}/")
    press(page, "Start camera")
    wait_for(page, "translating")
    for number in range(210):
        answer(f"sentence {number}", number)
    seen = {"signer": True, "left_hand": False, "right_hand": True}
    answer("Donaudampfschifffahrtsgesellschaftskapitän kommt", 210, draft=["bald"], seen=seen)
    expect(page.locator("#draft")).to_have_text("bald")
    expect(page.locator("#hands")).to_have_text("Right hand in view")
    assert page.locator("#captions p").count() == 211
    press(page, "Newest")
    expect(page.locator("#captions p").last).to_be_in_viewport(ratio=0.99)
    expect(page.get_by_role("button", name="Save VTT")).to_be_in_viewport(ratio=0.99)
    for box in ("captions", "document.documentElement"):
        assert page.evaluate(f"{box}.scrollWidth <= {box}.clientWidth")
    lines = page.evaluate(
        "captions.clientHeight / parseFloat(getComputedStyle(captions).lineHeight)"
    )
    assert lines == round(lines) >= 3
    photograph(page, f"captions-{width}")


def test_a_burst_scrolls_a_line_at_a_time_and_scrolling_back_holds(page, server):
    answer = script_the_server(page)
    page.clock.install()
    page.goto(f"http://{server.address}/")
    press(page, "Start camera")
    wait_for(page, "translating")
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)
    for number in range(30):
        answer(f"sentence {number}", number)
    expect(page.locator("#captions p")).to_have_count(30)
    top_line = "captions.scrollTop / parseFloat(getComputedStyle(captions).lineHeight)"
    page.clock.run_for(1900)
    assert page.evaluate(top_line) == 0
    page.clock.run_for(1100)
    assert page.evaluate(top_line) == 2
    page.evaluate("captions.scrollTop = 0")
    answer("more", 30)
    page.clock.run_for(3000)
    assert page.evaluate(top_line) == 0


def test_the_report_fits_a_phone(page, simulslt, data, tmp_path):
    slt("analyze", simulslt, "--prepared", data, "--clip", "dev-0", "--out", tmp_path).ok()
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto((tmp_path / "report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    photograph(page, "report")
