"""The Python package on Dask arrays, against the same array in one piece."""

import os
import signal
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import tifffile
from command import ON_GPU
from distributed import Client, LocalCluster
from test_python import assert_same
from test_volume_filters import noise

pytestmark = pytest.mark.kernels

VOLUME = noise((7, 45, 60))
CHUNKS = ((1, 4, 2), (3, 2, 27, 13), (31, 1, 28))  # some are smaller than the halos
WHERE = """//! halo 2
//! halo_z 1
float4 pixel(tp_stage s, int x, int y)
{
    float place = x + s.width * (y + s.height * s.z) + 0.5f * s.frame;
    return tp_read_z(s, x - 2, y + 1, s.z + 1).x + place;
}
"""


def start_cluster(workers, **more):
    return LocalCluster(
        n_workers=workers, threads_per_worker=2, host="127.0.0.1", dashboard_address=None, **more
    )


def test_a_cluster_gives_the_bits_of_one_piece_even_if_a_worker_is_killed(package, tmp_path):
    chains = [["blur:2,sigma_z=1"], ["resize:37x50,mode=stretch"], ["median:1,radius_z=2"]]
    chains += [["normalize"], ["blur:2,sigma_z=1", "normalize:over=all"], [package.Kernel(WHERE)]]
    keywords = {"axes": "zyx", "depth": "f32", "channels": "grey"}
    lazy, mark = da.from_array(VOLUME, CHUNKS), tmp_path / "killed"

    def kill_once(block):
        if block.size == 4 * 27 * 28 and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    with start_cluster(3) as cluster, Client(cluster):
        for chain in chains:
            expected = package.apply(VOLUME, *chain, **keywords)
            assert_same(package.apply(lazy, *chain, **keywords).compute(), expected)
        first = package.apply(lazy, "normalize", **keywords).map_blocks(kill_once, dtype="f4")
        made = package.apply(first, "normalize", **keywords).compute()
    assert mark.exists()
    assert_same(made, package.apply(VOLUME, "normalize", "normalize", **keywords))


@pytest.mark.skipif(ON_GPU, reason="it needs several devices, which PoCL can stand in for")
def test_the_workers_of_a_machine_spread_over_its_devices(package, tmp_path, monkeypatch):
    monkeypatch.delenv("TILEPIPE_DEVICE", raising=False)

    def contexts():
        import tilepipe

        return list(tilepipe._device.PROCESS.contexts)

    env = {"POCL_DEVICES": "pthread pthread", "TMPDIR": str(tmp_path)}
    lazy = package.apply(da.from_array(VOLUME[0], 30), "invert")
    with start_cluster(2, env=env) as cluster, Client(cluster) as client:
        for worker in client.nthreads():
            name = package.apply(da.from_array(VOLUME[0], 30, name=worker), "invert")
            client.compute(name, workers=[worker]).result()
        assert_same(lazy.compute(), 65535 - VOLUME[0])
        assert sorted(client.run(contexts).values()) == [["0"], ["1"]]


@pytest.mark.parametrize(
    ("chain", "keywords"),
    [
        (["crop:5,7,40,30", "normalize", "blur:2,sigma_z=1", "otsu:over=all"], {"depth": "f32"}),
        (["clahe:4"], {}),
        (["rotate:30,colour=black", "pad:150x150"], {}),
        (["flip:y", "crop:9,3,20,40"], {}),
        (["deconvolve:psf.tif,2"], {"border": "mirror"}),
        (["smooth:0.5"], {}),
        (["diffuse"], {"iterate": 3}),
        (["copy"], {"stack": "max"}),
    ],
    ids=lambda value: " ".join(value),
)
def test_other_kinds_of_stage_give_the_bits_of_one_piece(package, tp, chain, keywords):
    tifffile.imwrite("psf.tif", noise((3, 5)))
    lazy = package.apply(da.from_array(VOLUME, CHUNKS), *chain, axes="zyx", **keywords)
    assert_same(lazy.compute(), package.apply(VOLUME, *chain, axes="zyx", **keywords))


def test_channels_and_bands_in_chunks_keep_their_own_statistics(package):
    for axes, shape in ("zcyx", (3, 2, 20, 30)), ("yxc", (20, 30, 6)):
        array = noise(shape, np.float32).astype(">f4")
        lazy = package.apply(da.from_array(array, 7), "normalize:over=all", axes=axes)
        assert_same(lazy.compute(), package.apply(array, "normalize:over=all", axes=axes))


def test_a_chunk_of_the_result_reads_only_the_chunks_within_its_halo(package, tp):
    image, read = noise((80, 80)), []
    tifffile.imwrite("psf.tif", noise((3, 5)))

    def note(block, block_id):
        read.append(block_id)
        return block

    source = da.from_array(image, 10).map_blocks(note, meta=image[:0, :0])
    lazy = package.apply(source, "deconvolve:psf.tif,2")
    assert read == []
    lazy[:10, 20:30].compute()
    assert sorted(read) == [(row, column) for row in (0, 1) for column in (1, 2, 3)]


def test_a_changed_kernel_file_makes_another_graph(package, tp):
    Path("own.cl").write_text("float4 pixel(tp_stage s, int x, int y) { return x; }")
    source = da.from_array(VOLUME[0], 30)
    assert package.apply(source, "invert").name == package.apply(source, "invert").name
    assert package.apply(source, "own.cl").name != package.apply(source, "own.cl").name
