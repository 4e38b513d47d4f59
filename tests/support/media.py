"""Generated videos, and small encoders for them."""

from fractions import Fraction

import av
import numpy as np
import torch

COLOURS = {"red": (230, 30, 30), "green": (30, 200, 30), "blue": (40, 40, 240)}


def write_video(path, pictures, times, codec="libx264", rotation=0, **container_options):
    """times: in seconds. H.264 is written without loss."""
    with av.open(str(path), "w", options=container_options) as container:
        rate = (
            Fraction(1 / np.median(np.diff(times))).limit_denominator(100) if len(times) > 1 else 25
        )
        stream = container.add_stream(
            codec, rate=rate, options={"crf": "0", "g": "12"} if codec == "libx264" else {}
        )
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        stream.codec_context.pix_fmt = "yuv420p"
        stream.codec_context.time_base = (
            Fraction(1, 1200) if codec == "libx264" else 1 / Fraction(rate)
        )
        if rotation:
            stream.set_display_rotation(rotation)
        for picture, time in zip(pictures, times):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
            frame.pts, frame.time_base = round(time * 1200), Fraction(1, 1200)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def scene(second, colour="red", edge=False):
    """A 16:9 picture of a bar that moves every half second."""
    picture = np.full((72, 128, 3), 90, np.uint8)
    place = int(second * 2 + 1e-6) % 6
    if edge:
        picture[place * 12 : place * 12 + 12, :4] = 255
    else:
        picture[8:64, 8 + place * 18 : 28 + place * 18] = COLOURS[colour]
    return picture


def write_scene(path, seconds=2.0, fps=25, times=None, **settings):
    times = np.arange(round(seconds * fps)) / fps if times is None else times
    return write_video(path, [scene(time, **settings) for time in times], times)


def write_frame_encoder(folder, seed=0):
    from transformers import BitImageProcessor, Dinov2Config, Dinov2Model

    torch.manual_seed(seed)
    sizes = {
        "hidden_size": 24,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "image_size": 32,
        "patch_size": 8,
    }
    Dinov2Model(Dinov2Config(**sizes, initializer_range=0.3)).save_pretrained(folder)
    BitImageProcessor(
        size={"shortest_edge": 36}, crop_size={"height": 32, "width": 32}
    ).save_pretrained(folder)
    return folder


def write_clip_encoder(path):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Conv3d(3, 5, (8, 8, 8), 8), torch.nn.Tanh()).eval()
    torch.export.save(torch.export.export(model, (torch.zeros(1, 3, 8, 32, 32),)), path)
    return path
