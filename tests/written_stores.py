"""Reading the stores that the command writes, with `zarr` and TensorStore."""

import importlib.resources
import json
import warnings
from pathlib import Path

import jsonschema
import numpy as np
import referencing
import tensorstore
import tifffile
import zarr


def write_stack(path, volume, axes="ZYX", **more):
    """As an OME-TIFF in tiles, which can be read by region."""
    more = {"tile": (16, 16), "photometric": "minisblack", **more}
    tifffile.imwrite(path, volume, ome=True, metadata={"axes": axes}, **more)


def check_schema(version, attributes):
    folder = importlib.resources.files("ngff_zarr") / "spec" / version / "schemas"
    schemas = {each.name: json.loads(each.read_text()) for each in folder.iterdir()}
    known = referencing.Registry().with_resources(
        (
            schema["$id"],
            referencing.Resource.from_contents(schema, referencing.jsonschema.DRAFT202012),
        )
        for schema in schemas.values()
    )
    jsonschema.Draft202012Validator(schemas["image.schema"], registry=known).validate(attributes)


def multiscale(path):
    """The description of the store's image, which must pass the schema of its version."""
    group = zarr.open_group(path, mode="r")
    attributes, is_new = dict(group.attrs), group.metadata.zarr_format == 3
    check_schema("0.5" if is_new else "0.4", attributes)
    (image,) = (attributes["ome"] if is_new else attributes)["multiscales"]
    return image


def axes(path):
    return "".join(axis["name"] for axis in multiscale(path)["axes"])


def array(path, level=0):
    return zarr.open_array(f"{path}/{level}", mode="r")


def levels(path):
    """The samples of each, on which both readers must agree."""
    found = []
    for dataset in multiscale(path)["datasets"]:
        ours = array(path, dataset["path"])
        spec = {
            "driver": "zarr3" if ours.metadata.zarr_format == 3 else "zarr",
            "kvstore": {"driver": "file", "path": str(Path(path, dataset["path"]).resolve())},
        }
        found.append(ours[...])
        np.testing.assert_array_equal(tensorstore.open(spec).result().read().result(), found[-1])
    return found


def halved(level, nodata=None):
    """The mean of each two by two, without nodata. Integers round halves upwards."""
    wide = np.where(level == nodata, np.nan, level.astype(np.float64))
    odd = [(0, 0)] * (level.ndim - 2) + [(0, side % 2) for side in level.shape[-2:]]
    wide = np.pad(wide, odd, constant_values=np.nan)
    with warnings.catch_warnings(action="ignore"):  # of four that are all nodata
        mean = np.nanmean([wide[..., y::2, x::2] for y in (0, 1) for x in (0, 1)], axis=0)
    mean = mean if nodata is None else np.where(np.isnan(mean), nodata, mean)
    return (mean if level.dtype.kind == "f" else np.floor(mean + 0.5)).astype(level.dtype)


def assert_pyramid(path, full, nodata=None):
    """Every level is right, and the last is the first that fits one chunk."""
    found, chunk = levels(path), array(path).chunks[-2:]
    assert found[0].dtype == full.dtype
    np.testing.assert_array_equal(found[0], full, strict=True)
    for before, level in zip(found, found[1:], strict=False):
        expected = halved(before, nodata)
        assert level.shape == expected.shape
        rounding = 2 * np.finfo(full.dtype).eps if full.dtype.kind == "f" else 0
        np.testing.assert_allclose(level, expected, 0, rounding * np.nanmax(abs(before / 1)))
    fits = [all(np.less_equal(level.shape[-2:], chunk)) for level in found]
    assert fits == [False] * (len(found) - 1) + [True]


def contents(path):
    """Every file of a folder, by its name from there."""
    files = (file for file in Path(path).rglob("*") if file.is_file())
    return {str(file.relative_to(path)): file.read_bytes() for file in files}


def chunk_files(path, level=0):
    """The names of a level's chunks, with what tells whether they have been written again."""
    files = (file for file in Path(path, str(level), "c").rglob("*") if file.is_file())
    return {str(f.relative_to(path)): (f.stat().st_ino, f.stat().st_mtime_ns) for f in files}
