"""The recipes of docs/volumes.md, as they are written there."""

import shlex
from pathlib import Path

import numpy as np
import tifffile
import zarr
from command import ROOT
from scipy import ndimage
from test_docs import commands
from test_volume_filters import gaussian, noise

SMOOTH, CALM = (shlex.split(line)[1:] for line in commands(ROOT / "docs/volumes.md"))


def test_one_channel_of_a_z_stack_is_smoothed_into_a_store(tp):
    volume = noise((7, 3, 40, 1100))
    sizes = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 1.5}
    names = {"Channel": {"Name": ["GFP", "DAPI", "RFP"]}}
    metadata = {"axes": "ZCYX", **sizes, **names}
    tifffile.imwrite("cells.ome.tif", volume, metadata=metadata, photometric="minisblack")
    assert tp(*SMOOTH, "-q").stderr == ""
    store = zarr.open_group("cells.ome.zarr", mode="r")
    ome = store.attrs["ome"]
    assert [channel["label"] for channel in ome["omero"]["channels"]] == ["DAPI"]
    (image,) = ome["multiscales"]
    assert [axis["name"] for axis in image["axes"]][-3:] == ["z", "y", "x"]
    full, half, *_ = image["datasets"]
    assert full["coordinateTransformations"][0]["scale"][-3:] == [1.5, 0.25, 0.25]
    assert half["coordinateTransformations"][0]["scale"][-3:] == [1.5, 0.5, 0.5]
    made = store[full["path"]][...].squeeze()
    expected = gaussian(volume[:, 1].astype(float), 2, 1, "nearest")
    np.testing.assert_allclose(made, expected, atol=0.52)
    means = made.reshape(7, 20, 2, 550, 2).mean(axis=(2, 4))
    np.testing.assert_allclose(store[half["path"]][...].squeeze(), means, atol=0.5)


def test_a_video_is_calmed_by_the_median_of_five_frames(tp):
    frames = noise((9, 16, 32), np.uint8) // 2 + 16
    header = b"YUV4MPEG2 W32 H16 F25:1 Ip A1:1 Cmono\n"
    Path("clip.y4m").write_bytes(header + b"".join(b"FRAME\n" + f.tobytes() for f in frames))
    tp(*CALM)
    made = Path("calm.y4m").read_bytes().partition(b"\n")[2]
    expected = ndimage.median_filter(frames, (5, 1, 1), mode="nearest")
    assert made == b"".join(b"FRAME\n" + frame.tobytes() for frame in expected)
