"""Folders of JPEGs through nvJPEG, by torchvision, with PyTorch between decoding and encoding.

Run as `nvjpeg.py BATCH WIDTH`, as a member of a team. A width of 0 stands for the default chain.
Reading, decoding, filtering with encoding, and writing all overlap.
"""

import importlib
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from peers import TAPS
from teams import Pairs, serve

DEVICE = "cuda"
FILE_THREADS = 4


def ahead(
    pool: ThreadPoolExecutor, function: Callable[[Any], Any], items: Iterable[Any], depth: int
) -> Iterator[Any]:
    """As `pool.map`, but no more than `depth` items ahead of its user."""
    waiting: deque[Future[Any]] = deque()
    for item in items:
        waiting.append(pool.submit(function, item))
        if len(waiting) > depth:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


class Converter:
    """It filters in half floats, which are enough for 8 bits and halve the memory traffic."""

    def __init__(self, batch: int, width: int) -> None:
        self.torch = torch = importlib.import_module("torch")
        self.codec = importlib.import_module("torchvision.io")
        self.batch, self.width = batch, width
        torch.set_num_threads(1)
        torch.backends.cudnn.benchmark = True
        taps = [tap / sum(TAPS) for tap in TAPS]
        slope = [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]
        self.across = torch.tensor([[[taps]]] * 3).half().to(DEVICE)
        self.down = self.across.transpose(2, 3).contiguous()
        self.slopes = torch.tensor([[slope], [np.transpose(slope).tolist()]] * 3).half().to(DEVICE)
        torch.cuda.synchronize()
        # The hardware decoder does not wait for queued kernels, so it must never be given memory
        # that they still use. PyTorch reuses memory only within a stream.
        self.stream = torch.cuda.Stream()
        self.files, self.decoder = ThreadPoolExecutor(FILE_THREADS), ThreadPoolExecutor(1)

    def read(self, pairs: Pairs) -> list[Any]:
        return [self.torch.from_numpy(np.fromfile(source, np.uint8)) for source, _ in pairs]

    def decode(self, files: list[Any]) -> Any:
        images = self.codec.decode_jpeg(files, mode=self.codec.ImageReadMode.RGB, device=DEVICE)
        self.torch.cuda.current_stream().synchronize()
        return images

    def filter(self, images: Any) -> Any:
        functional = self.torch.nn.functional
        if self.width:
            size = (round(images.shape[2] * self.width / images.shape[3]), self.width)
            return functional.interpolate(images, size, mode="bilinear", antialias=True)
        for weights in (self.across, self.down, self.slopes):
            padding = [side // 2 for side in weights.shape[2:]]
            images = functional.conv2d(images, weights, padding=padding, groups=3)
        return self.torch.hypot(images[:, 0::2], images[:, 1::2])

    def filter_and_encode(self, images: list[Any]) -> list[Any]:
        torch = self.torch
        with torch.inference_mode(), torch.cuda.stream(self.stream):
            results = self.filter(torch.stack(images).half()).round_().clamp_(0, 255).byte()
            # The encoder has streams of its own, which not every torchvision orders with ours.
            self.stream.synchronize()
            files = self.codec.encode_jpeg(list(results), quality=90)
            torch.cuda.synchronize()
            joined = torch.cat(files).to("cpu", non_blocking=True)  # one copy, to pinned memory
            self.stream.synchronize()
        return np.split(joined.numpy(), np.cumsum([len(file) for file in files[:-1]], dtype=int))

    @staticmethod
    def write(batch: tuple[Pairs, list[Any]]) -> None:
        for (_, target), data in zip(*batch, strict=True):
            with open(target, "wb") as file:
                file.write(data)

    def convert(self, pairs: Pairs) -> None:
        batches = [pairs[at : at + self.batch] for at in range(0, len(pairs), self.batch)]
        files = ahead(self.files, self.read, batches, 2)
        results = map(self.filter_and_encode, ahead(self.decoder, self.decode, files, 1))
        list(ahead(self.files, self.write, zip(batches, results, strict=True), FILE_THREADS))


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # torchvision 0.29 deprecates its codecs
    serve(Converter(*map(int, sys.argv[1:])).convert)
