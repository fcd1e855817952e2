"""The checks of the manual's recipes for phones and HDR video, which test_recipes.py runs."""

import json
import re
import struct
import subprocess
from pathlib import Path

import numpy as np
import profiles
import y4ms
from command import need
from numpy.testing import assert_allclose
from PIL import Image, ImageOps
from whole_files import write_video


def tool(name, *args):
    return subprocess.run([need(name), *map(str, args)], check=True, capture_output=True).stdout


# ---- A phone's library ----

GPS, MAKER, ORIENTATION = 34853, 271, 274
PLACE = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description
xmlns:exif="http://ns.adobe.com/exif/1.0/" exif:GPSLatitude="60,23.5N"/></rdf:RDF></x:xmpmeta>"""
LOGO = Image.new("RGBA", (160, 80), (250, 220, 30, 255))
LOGO.paste((20, 40, 200, 128), (0, 0, 80, 80))


def state_orientation(path, orientation):
    """In HEIC's own way: quarter turns anticlockwise, then a mirror that swaps top and bottom.
    Older releases of heif-enc leave that to EXIF, which does not count."""
    data = path.read_bytes()
    starts = {kind: data.index(kind) - 4 for kind in (b"meta", b"iprp", b"ipco", b"ipma")}
    ends = {kind: at + int.from_bytes(data[at : at + 4]) for kind, at in starts.items()}
    if re.search(b"irot|imir", data[: ends[b"meta"]]):
        return
    at, count = starts[b"ipco"] + 8, 0
    while at < ends[b"ipco"]:
        at, count = at + int.from_bytes(data[at : at + 4]), count + 1
    boxes = [b"\0\0\0\x09irot" + bytes([[0, 2, 2, 0, 1, 3, 3, 1][orientation - 1]])]
    boxes += [b"\0\0\0\x09imir\0"] * (orientation in (2, 4, 5, 7))
    links = bytes(0x81 + count + i for i in range(len(boxes)))
    new, first_count = bytearray(data[: ends[b"meta"]]), starts[b"ipma"] + 18
    for kind, more in {b"meta": 10, b"iprp": 10, b"ipco": 9, b"ipma": 1}.items():
        struct.pack_into(">I", new, starts[kind], ends[kind] - starts[kind] + more * len(boxes))
    after_links = first_count + 1 + data[first_count]
    new[first_count] += len(boxes)
    new[after_links:after_links] = links
    new[at:at] = b"".join(boxes)
    # The new box goes last, so that the pixels stay where it says that they are.
    path.write_bytes(data.replace(b"meta", b"free", 1) + new[starts[b"meta"] :])


def write_photo(path, orientation, space):
    """No turn or mirror leaves it alike. Returns what a screen in sRGB shows of it."""
    y, x = np.mgrid[:192, :256]
    stored = Image.fromarray(np.dstack([90 + x // 2, 60 + 3 * y // 4, 170 - x // 3]).astype("u1"))
    exif = stored.getexif()
    exif.update({MAKER: "Maker", ORIENTATION: orientation, GPS: {1: "N", 2: (60.0, 23.0, 30.0)}})
    tags = {"exif": exif, "xmp": PLACE, "icc_profile": space and profiles.matrix(space)}
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".HEIC":
        stored.save("../photo.jpg", quality=100, subsampling=0, **tags)
        tool("heif-enc", "-q", 90, "-p", "preset=ultrafast", "../photo.jpg", "-o", path)
        state_orientation(path, orientation)
    else:
        stored.save(path, quality=98, **tags)
    upright = np.asarray(ImageOps.exif_transpose(stored))
    shown = profiles.little_cms(upright, profiles.matrix(space or "srgb"), profiles.matrix("srgb"))
    return Image.fromarray(np.rint(shown).astype(np.uint8))


def a_phones_library(job):
    folders = {"HEIC": ("2024/May", "p3"), "JPG": ("2024", "p3"), "PNG": ("Screens", None)}
    source, target, photos = *job.words[1:3], {}
    if "--recursive" not in job.words:
        folders = {"JPG": ("", "p3")}
    for suffix, (folder, space) in folders.items():
        for turn in range(1, 9) if space else (1, 6):
            path = Path(source, folder, f"IMG_{turn}.{suffix}")
            photos[Path(target, folder, f"IMG_{turn}.webp")] = write_photo(path, turn, space)
    LOGO.save("logo.png")
    if "HEIC" in folders:
        write_video("phone/2024/May/IMG_1.MOV", 3)
        why = "the format that is asked for is one for photos"
        job.warnings = [f"the video 2024/May/IMG_1.MOV is passed over; {why}"]
    yield
    assert {path for path in Path(target).rglob("*") if path.is_file()} == set(photos)
    is_placed = "x=24" in job.chain[-1]
    logo = LOGO.resize((240, 120), Image.LANCZOS) if is_placed else LOGO
    corner = [side - own - 24 * is_placed for side, own in zip((1200, 800), logo.size, strict=True)]
    for path, photo in photos.items():
        expected = ImageOps.fit(photo, (1200, 800), Image.LANCZOS)
        expected.paste(logo, corner, logo)
        with Image.open(path) as got:
            assert (got.format, got.mode, got.size) == ("WEBP", "RGB", (1200, 800)), path
            shown = profiles.little_cms(
                np.asarray(got.reduce(8)), got.info["icc_profile"], profiles.matrix("srgb")
            )
            errors = np.abs(shown - np.asarray(expected.reduce(8)))
            assert errors.mean() < 1.5, path
            assert errors.max() < 24, path  # WebP blurs the colours at the logo's edges
            tags = got.getexif()
            assert tags.get(ORIENTATION, 1) == 1, path
            if "--strip" in job.words:
                assert not tags and b"GPS" not in path.read_bytes(), path
            else:
                assert tags[MAKER] == "Maker" and tags.get_ifd(GPS)[1] == "N", path


# ---- HDR video ----

# Signals of HLG: black, a shadow, reference white, the peak, skin, sky, leaves and a bright red.
BARS = np.array(
    [[0] * 3, [25] * 3, [75] * 3, [100] * 3, [62, 52, 44], [45, 58, 72], [35, 48, 25], [90, 55, 50]]
) / 100  # fmt: skip


def to_yuv(rgb, red, blue):
    """In limited range, on the scale of 8 bits. `red` and `blue` are their shares of luma."""
    luma = rgb @ [red, 1 - red - blue, blue]
    chroma = [(rgb[:, 2] - luma) / (2 - 2 * blue), (rgb[:, 0] - luma) / (2 - 2 * red)]
    return np.array([16 + 219 * luma, *(128 + 224 * each for each in chroma)])


def streams(name):
    return json.loads(tool("ffprobe", "-show_streams", "-of", "json", name))["streams"]


def sound(name):
    return tool("ffmpeg", "-i", name, "-vn", "-c", "copy", "-f", "md5", "-")


def an_hlg_clip(job):
    """It is as wide as a film, so the margins are above and below. The bars move in each frame."""
    bars = [np.roll(BARS, frame, 0) for frame in range(2)]
    frames = []
    for colours in bars:
        levels = np.rint(4 * to_yuv(colours, 0.2627, 0.0593)).astype("<u2")
        sizes = [(1600, 480), (800, 240), (800, 240)]
        frames += [[np.tile(v.repeat(w), (h, 1)) for v, (h, w) in zip(levels, sizes, strict=True)]]
    Path("../hlg.y4m").write_bytes(y4ms.encode(frames, "F25:1 C420p10"))
    tags = "colorspace=bt2020nc:color_primaries=bt2020:color_trc=arib-std-b67"
    options = [word for tag in tags.split(":") for word in f"-{tag}".split("=")]
    inputs = ["-i", "../hlg.y4m", "-f", "lavfi", "-i", "sine=duration=0.08"]
    coding = ["-c:v", "libx265", "-preset", "ultrafast", "-crf", 10]
    tool("ffmpeg", *inputs, "-vf", f"setparams={tags}", *options, *coding, "hlg.mov")
    yield
    video = streams("hd.mp4")[0]
    assert [video[key] for key in ("codec_name", "pix_fmt", "width", "height")] == [
        "h264", "yuv420p", 1920, 1080,
    ]  # fmt: skip
    assert [video[f"color_{key}"] for key in ("space", "primaries", "transfer")] == [
        "bt709", "bt709", "iec61966-2-1",
    ]  # fmt: skip
    assert b"crf=20.0" in Path("hd.mp4").read_bytes()
    assert sound("hd.mp4") == sound("hlg.mov")
    data = tool("ffmpeg", "-i", "hd.mp4", "-pix_fmt", "yuv444p", "-f", "rawvideo", "-")
    made = np.frombuffer(data, np.uint8).reshape(-1, 3, 1080, 1920)
    for planes, colours in zip(made, bars, strict=True):
        light = profiles.tone_map(profiles.hlg_nits(colours), 1000)
        expected = to_yuv(profiles.from_light(light, "rec2020", "srgb").clip(0, 1), 0.2126, 0.0722)
        for row in (146, 540, 933):
            assert_allclose(planes[:, row, 120::240], expected, 0, 2.5)
        margins = planes[:, np.r_[:136, 944:1080]]
        assert np.abs(margins.T - np.array([16, 128, 128])).max() <= 3


PHONE = "tilepipe phone/ web/ --recursive --format webp --profile srgb"
CHECKS = {
    f"{PHONE} -f resize:1200x800,mode=cover -f overlay:logo.png": a_phones_library,
    f"{PHONE} --strip -f resize:1200x800,mode=cover -f overlay:logo.png,x=24,y=24,width=0.2": (
        a_phones_library
    ),
    "tilepipe hlg.mov hd.mp4 --profile srgb --depth 8 --codec h264 --set crf=20 "
    "-f resize:1920x1080 -f pad:1920x1080": an_hlg_clip,
}
