"""Seeded test images."""

import numpy as np


def noise(width, height, channels=3, dtype=np.uint8, seed=0):
    rng = np.random.default_rng(seed)
    return rng.integers(0, np.iinfo(dtype).max, (height, width, channels), dtype, endpoint=True)


def scene(width, height, channels=3, dtype=np.uint8, seed=0):
    """Slopes, edges and mild noise, so that few results saturate; alpha has holes and solids."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:height, :width][..., None]
    a, b, c = rng.uniform(0.03, 0.2, (3, channels))
    image = 0.5 + 0.3 * np.sin(a * x + 20 * c) * np.cos(b * y) + 0.12 * np.sign(np.sin(c * (x + y)))
    image += rng.normal(0, 0.03, image.shape)
    if channels % 2 == 0:
        image[..., -1] = 2.2 * image[..., -1] - 0.55
    if dtype == np.float32:
        return image.clip(0, 1).astype(dtype)
    return np.rint(image.clip(0, 1) * np.iinfo(dtype).max).astype(dtype)
