"""Filters along the third axis, against SciPy."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from command import stages
from scipy import ndimage

MODES = {"clamp": "nearest", "mirror": "mirror", "zero": "constant"}


def noise(shape, dtype=np.uint16, seed=1):
    values = np.random.default_rng(seed).random(shape)
    return (values if dtype == np.float32 else values * np.iinfo(dtype).max).astype(dtype)


def write(name, volume, axes="ZYX"):
    rgb = axes.endswith("S")
    tifffile.imwrite(
        name, volume, metadata={"axes": axes}, photometric="rgb" if rgb else "minisblack"
    )


def run(tp, volume, chain, *more, axes="ZYX"):
    write("in.tif", volume, axes)
    tp("in.tif", "out.tif", *stages(chain), *more)
    return tifffile.imread("out.tif")


def gaussian(v, sigma, sigma_z, mode):
    sigmas = (sigma_z, sigma, sigma)
    radius = [int(np.ceil(3 * s)) for s in sigmas]
    return ndimage.gaussian_filter(v, sigmas, mode=mode, radius=radius)


def ellipsoid(radius, radius_z):
    z, y, x = np.ogrid[-radius_z : radius_z + 1, -radius : radius + 1, -radius : radius + 1]
    return (x * x + y * y) * radius_z**2 + z * z * radius**2 <= (radius * radius_z) ** 2


def block(radius, radius_z):
    return np.ones((2 * radius_z + 1, 2 * radius + 1, 2 * radius + 1), bool)


def richardson_lucy(v, blur, iterations):
    estimate = v
    for _ in range(iterations):
        estimate = estimate * blur(v / blur(estimate))
    return estimate


FORMULAS = {
    "blur:1.5,sigma_z=1": lambda v, m: gaussian(v, 1.5, 1, m),
    "blur:6,sigma_z=4": lambda v, m: gaussian(v, 6, 4, m),
    "box:1,radius_z=2": lambda v, m: ndimage.uniform_filter(v, (5, 3, 3), mode=m),
    "box:5,radius_z=1": lambda v, m: ndimage.uniform_filter(v, (3, 11, 11), mode=m),
    "median:1,radius_z=1": lambda v, m: ndimage.median_filter(v, 3, mode=m),
    "median:0,radius_z=2": lambda v, m: ndimage.median_filter(v, (5, 1, 1), mode=m),
    "median:2,radius_z=1": lambda v, m: ndimage.median_filter(v, (3, 5, 5), mode=m),
    "erode:1,radius_z=2": lambda v, m: ndimage.grey_erosion(v, footprint=block(1, 2), mode=m),
    "dilate:5,radius_z=1": lambda v, m: ndimage.grey_dilation(v, footprint=block(5, 1), mode=m),
    "close:0,radius_z=1": lambda v, m: ndimage.grey_closing(v, footprint=block(0, 1), mode=m),
    "open:2,radius_z=2": lambda v, m: ndimage.grey_opening(v, footprint=ellipsoid(2, 2), mode=m),
    "tophat:8,radius_z=3": lambda v, m: ndimage.white_tophat(v, footprint=ellipsoid(8, 3), mode=m),
    "deconvolve:sigma=1,iterations=2,sigma_z=0.6": lambda v, m: richardson_lucy(
        v, lambda u: gaussian(u, 1, 0.6, m), 2
    ),
}


@pytest.mark.kernels
@pytest.mark.parametrize("stage", FORMULAS)
def test_a_filter_agrees_with_scipy_under_every_border(tp, stage):
    volume = noise((9, 37, 150))
    for border, mode in MODES.items():
        made = run(tp, volume, [stage], "--border", border, "--depth", "f32")
        expected = FORMULAS[stage](volume / 65535, mode)
        np.testing.assert_allclose(made, expected, atol=2e-6, rtol=2e-6, err_msg=border)


@pytest.mark.kernels
def test_the_kernels_for_gpus_agree_with_scipy(tp):
    tp.pass_as_gpu()
    chain = ["blur:1.5,sigma_z=1", "median:1,radius_z=1", "open:2,radius_z=2", "box:1,radius_z=2"]
    volume = noise((6, 21, 140))
    expected = volume / 65535
    for stage in chain:
        expected = FORMULAS[stage](expected, "nearest")
    np.testing.assert_allclose(run(tp, volume, chain, "--depth", "f32"), expected, atol=2e-6)


@pytest.mark.kernels
def test_nan_is_left_out_of_the_whole_window_and_stays_in_its_place(tp):
    volume = noise((6, 15, 18), np.float32) - 0.5
    holes = np.random.default_rng(2).random(volume.shape) < 0.2
    volume[holes] = np.nan
    present = (~holes).astype(float)

    def each(function, footprint):
        return ndimage.generic_filter(volume, function, footprint=footprint, mode="nearest")

    for stage, expected in {
        "blur:1,sigma_z=1": gaussian(np.nan_to_num(volume).astype(float), 1, 1, "nearest")
        / gaussian(present, 1, 1, "nearest"),
        "median:1,radius_z=1": each(np.nanmedian, block(1, 1)),
        "erode:2,disc,radius_z=1": each(np.nanmin, ellipsoid(2, 1)),
    }.items():
        made = run(tp, volume, [stage])
        np.testing.assert_allclose(made, np.where(holes, np.nan, expected), atol=2e-6)


@pytest.mark.kernels
def test_colours_and_further_bands_are_each_filtered_alone(tp):
    volume = noise((5, 40, 60, 5), np.uint8)
    tifffile.imwrite("in.tif", volume, photometric="rgb", extrasamples=[0, 0], metadata=None)
    expected = ndimage.median_filter(volume, (3, 3, 3, 1), mode="nearest")
    expected = ndimage.white_tophat(expected, (3, 3, 3, 1), mode="nearest")
    chain = stages(["median:1,radius_z=1", "tophat:1,square,radius_z=1"])
    for more in [], ["--device-memory", "100K"]:
        tp("in.tif", "out.tif", *chain, *more)
        assert np.array_equal(tifffile.imread("out.tif"), expected)


MIXED = [
    "gamma:2",
    "blur:1.5,sigma_z=1",
    "subtract:@1",
    "crop:3,2,200,90",
    "normalize",
    "median:1,radius_z=1",
    "smooth:0.5",
    "flip:y",
]


def test_a_chain_equals_its_stages_one_by_one(tp):
    volume = noise((7, 100, 210))
    made = run(tp, volume, MIXED, "--depth", "f32")
    v = run(tp, volume, ["gamma:2"], "--depth", "f32")
    tp("in.tif", "b.tif", *stages(MIXED[:2]), "--depth", "f32")
    blurred = tifffile.imread("b.tif")
    np.testing.assert_allclose(blurred, gaussian(v.astype(float), 1.5, 1, "nearest"), atol=2e-6)
    v = (blurred - v)[:, 2:92, 3:203].astype(float)
    low, high = np.percentile(v, [0.1, 99.9], axis=(1, 2), keepdims=True)
    v = ndimage.median_filter((v - low) / (high - low), 3, mode="nearest")
    for z in range(1, len(v)):
        v[z] = (v[z] + v[z - 1]) / 2
    np.testing.assert_allclose(made, v[:, ::-1], atol=1e-5)


@pytest.mark.parametrize(
    "more",
    [
        ["--tiles", "3x4"],
        ["--tiles", "5", "--queues", "ooo", "--transfer", "pinned"],
        ["--queues", "1", "--transfer", "mapped", "--threads", "1"],
        ["--device-memory", "3M"],
        ["--device-memory", "3M", "--tiles", "2x3", "--transfer", "pageable"],
        ["--memory", "16M"],
    ],
    ids=" ".join,
)
def test_the_bits_do_not_depend_on_tiles_or_on_where_the_planes_are_kept(tp, more):
    volume = noise((7, 400, 610))
    expected = run(tp, volume, MIXED, "--depth", "f32")
    assert run(tp, volume, MIXED, "--depth", "f32", *more).tobytes() == expected.tobytes()


def test_each_plane_crosses_the_bus_once_if_its_neighbours_fit_the_device(tp):
    volume = noise((12, 256, 512))
    write("in.tif", volume)
    job = ["in.tif", "out.tif", "-f", "blur:1.5,sigma_z=1", "--transfer", "pinned"]
    stats = tp.stats(*job)
    assert stats["frames"] == 12
    assert stats["bytes_to_device"] == stats["bytes_from_device"] == volume.nbytes
    expected = Path("out.tif").read_bytes()
    stats = tp.stats(*job, "--device-memory", "1M")
    assert stats["bytes_to_device"] > 5 * volume.nbytes
    assert stats["peak_device_bytes"] <= 1 << 20
    assert Path("out.tif").read_bytes() == expected


def test_a_single_image_is_a_volume_of_one_plane(tp):
    image = noise((1, 20, 30))
    for border, mode in MODES.items():
        made = run(
            tp, image[0], ["blur:1.5,sigma_z=1"], "--border", border, "--depth", "f32", axes="YX"
        )
        np.testing.assert_allclose(made, gaussian(image / 65535, 1.5, 1, mode)[0], atol=2e-6)


def test_statistics_over_all_planes_see_the_filtered_volume(tp):
    volume = noise((6, 2, 20, 30))
    made = run(
        tp, volume, ["blur:1.5,sigma_z=1", "normalize:over=all"], "--depth", "f32", axes="ZCYX"
    )
    for c in range(2):
        v = gaussian(volume[:, c] / 65535, 1.5, 1, "nearest")
        low, high = np.percentile(v, [0.1, 99.9])
        np.testing.assert_allclose(made[:, c], (v - low) / (high - low), atol=1e-4)


OWN = """//! param int reach 1 0 9
//! halo 1
//! halo_z reach
//! measure
float4 pixel(tp_stage s, int x, int y)
{
    float4 v = tp_read_z(s, x + 1, y, s.z + 1) - tp_read_z(s, x, y, s.z - 1) + tp_read(s, x, y - 1);
    return (float4)(v.xyz + s.maximum.x + 10 * s.z + 100 * s.frame, 1.0f);
}
"""


def test_a_kernel_reads_other_planes_and_knows_its_own(any_tp):
    Path("own.cl").write_text(OWN)
    volume = noise((4, 2, 9, 70), np.float32)
    made = run(any_tp, volume, ["own.cl"], "--channels", "grey", axes="ZCYX")
    v = np.pad(volume, [(1, 1), (0, 0), (1, 1), (1, 1)], mode="edge")
    expected = v[2:, :, 1:-1, 2:] - v[:-2, :, 1:-1, 1:-1] + v[1:-1, :, :-2, 1:-1]
    expected += volume.max(axis=(2, 3), keepdims=True)
    expected += 10 * np.arange(4).reshape(4, 1, 1, 1) + 100 * np.arange(1, 9).reshape(4, 2, 1, 1)
    np.testing.assert_allclose(made, expected, rtol=1e-6)


def test_a_read_beyond_halo_z_names_the_line_that_it_needs(tp):
    Path("own.cl").write_text(OWN)
    write("in.tif", noise((4, 9, 70), np.float32))
    message = tp.refuses(1, "in.tif", "out.tif", "-f", "own.cl:0", "--channels", "grey")
    assert "beyond its halo_z of 0; it needs '//! halo_z 1'" in message
    Path("own.cl").write_text(OWN.replace("//! halo_z reach\n", ""))
    assert "as in '//! halo_z 1'" in tp.refuses(1, "in.tif", "out.tif", "-f", "own.cl")


def test_a_derived_image_may_reach_along_the_third_axis(tp):
    Path("detail.cl").write_text(
        "//! derive soft blur:1.5,sigma_z=1\n"
        "float4 pixel(tp_stage s, int x, int y)\n"
        "{ return (float4)(tp_read(s, x, y).xyz - tp_read_image(s, soft, x, y).xyz, 1.0f); }\n"
    )
    volume = noise((8, 20, 30))
    v = volume / 65535
    made = run(tp, volume, ["detail.cl"], "--depth", "f32")
    np.testing.assert_allclose(made, v - gaussian(v, 1.5, 1, "nearest"), atol=2e-6)
