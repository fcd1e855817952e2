"""Builds the Dask graph of a chain. The library says which box of the input each task needs.

A stage with statistics first takes one or two rounds of tasks that count each chunk. Counts are
whole numbers, so they merge to the very ones of a run in one piece.
"""

from __future__ import annotations

import operator
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from ctypes import byref, c_bool, c_int
from functools import partial
from itertools import accumulate, pairwise, product
from typing import Any

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.tokenize import tokenize
from numpy.typing import NDArray

from . import _numpy
from ._axes import ALL, Axes, stacked_axes
from ._chain import Chain
from ._library import UsageError, call, library, tp_box
from ._options import read_options
from ._pieces import Box, Piece, merged, on_worker

Key = tuple[object, ...]
Edges = Sequence[Sequence[int]]  # of the chunks along each axis, from 0 to its side

MERGED_AT_ONCE = 16


def boxes(edges: Edges) -> Iterator[tuple[tuple[int, ...], Box]]:
    for index in product(*(range(len(along) - 1) for along in edges)):
        start = tuple(along[i] for along, i in zip(edges, index, strict=True))
        sides = tuple(along[i + 1] - along[i] for along, i in zip(edges, index, strict=True))
        yield index, (start, sides)


def overlapping(edges: Sequence[int], start: int, side: int) -> range:
    return range(bisect_right(edges, start) - 1, bisect_left(edges, start + side))


class Graph:
    def __init__(self, six: Any, chain: Chain, keywords: Mapping[str, object]) -> None:
        self.six, self.chain, self.keywords = six, chain, keywords
        self.options = read_options(keywords, on_array=True)
        self.source = _numpy.described(six.shape, _numpy.sample_type(six.dtype))
        self.edges = [[0, *accumulate(chunks)] for chunks in six.chunks[:5]]
        self.name = f"tilepipe-{tokenize(six.name, chain, keywords)}"
        self.tasks: dict[Key, object] = {}
        # For each round, the key of the counts that each chunk along t, z and c depends on.
        self.rounds: list[dict[tuple[int, ...], Key]] = []

    def part_of(self, index: tuple[int, ...], needed: Box) -> tuple[Key, tuple[int, ...]]:
        """The key of what that chunk has of the box, and where that lies in the box. Cutting is a
        task of its own, so that only the halo travels between workers."""
        cuts, start, is_whole = [], [], True
        for along, i, first, side in zip(self.edges, index, *needed, strict=True):
            low, high = max(along[i], first), min(along[i + 1], first + side)
            cuts.append((low - along[i], high - along[i]))
            start.append(low - first)
            is_whole &= (low, high) == (along[i], along[i + 1])
        chunk = (self.six.name, *index, 0)
        if is_whole:
            return chunk, tuple(start)
        key = (f"halo-{self.name}", *index, *(edge for cut in cuts for edge in cut))
        self.tasks[key] = (operator.itemgetter(tuple(slice(*cut) for cut in cuts)), chunk)
        return key, tuple(start)

    def piece(self, round: int, box: Box) -> tuple[Piece, list[Key], list[Key]]:
        found = tp_box()
        about = self.chain._handle, byref(self.source), byref(self.options)
        call(library.tp_array_needs, *about, round, byref(tp_box(*box)), byref(found))
        needed = tuple(found.start), tuple(found.count)
        touched = list(map(overlapping, self.edges, *needed))
        keys, starts = zip(*(self.part_of(i, needed) for i in product(*touched)), strict=True)
        known = {counts[i]: None for counts in self.rounds for i in product(*touched[:3])}
        piece = Piece(
            self.chain, self.keywords, self.six.shape, self.six.dtype, box, needed, starts
        )
        return piece, list(keys), list(known)

    def merge(self, keys: list[Key]) -> Key:
        while len(keys) > 1:
            groups = [keys[i : i + MERGED_AT_ONCE] for i in range(0, len(keys), MERGED_AT_ONCE)]
            keys = [(f"merge-{self.name}", len(self.tasks) + i) for i in range(len(groups))]
            self.tasks |= {key: (merged, group) for key, group in zip(keys, groups, strict=True)}
        return keys[0]

    def add_round(self, round: int, is_pooled: bool) -> None:
        def group_of(index: tuple[int, ...]) -> tuple[int, ...]:
            return index[2:3] if is_pooled else index[:3]

        groups: dict[tuple[int, ...], list[Key]] = {}
        for index, box in boxes(self.edges):
            piece, parts, known = self.piece(round, box)
            key = (f"count-{self.name}", round, *index)
            self.tasks[key] = (partial(piece.count, round), parts, known)
            groups.setdefault(group_of(index), []).append(key)
        totals = {group: self.merge(keys) for group, keys in groups.items()}
        self.rounds.append({index: totals[group_of(index)] for index, _ in boxes(self.edges[:3])})

    def build(self, result: tuple[tuple[int, ...], np.dtype[Any], int]) -> Any:
        round, is_pooled = c_int(0), c_bool()
        about = self.chain._handle, byref(self.source), byref(self.options)
        while call(library.tp_array_round, *about, byref(round), byref(is_pooled)) and round.value:
            self.add_round(round.value, is_pooled.value)
        sides, dtype, _ = result
        edges = [  # the result's chunks follow the input's in proportion
            sorted({edge * side // along[-1] for edge in along})
            for along, side in zip(self.edges, sides, strict=False)
        ]
        for index, box in boxes(edges):
            piece, parts, known = self.piece(0, box)
            self.tasks[(self.name, *index, 0)] = (partial(piece.make, result), parts, known)
        chunks = [tuple(b - a for a, b in pairwise(along)) for along in edges]
        graph = HighLevelGraph.from_collections(self.name, self.tasks, [self.six])  # type: ignore[arg-type]
        meta = np.empty((0,) * 6, dtype)
        return da.Array(graph, self.name, (*chunks, sides[5:]), meta=meta)  # type: ignore[no-untyped-call]


def in_one_piece(chain: Chain, keywords: Mapping[str, object], six: NDArray[Any]) -> NDArray[Any]:
    """For stacking and iterating, which need whole planes."""
    made, axes = _numpy.apply(six, chain, Axes(ALL), None, on_worker(keywords))
    return axes.expanded(made)  # type: ignore[no-any-return]


def apply(array: Any, chain: Chain, axes: Axes, keywords: Mapping[str, object]) -> tuple[Any, Axes]:
    if keywords.get("progress"):
        raise UsageError("a Dask array is computed later, and Dask itself shows that progress")
    _numpy.check_unmasked(array)
    six = axes.expanded(array)
    stacked = stacked_axes(keywords)
    needs_planes = stacked or keywords.get("iterate")
    along = keywords.get("along") or ("z" if six.shape[1] > 1 else "t")
    remembers = library.tp_chain_remembers(chain._handle) and not needs_planes
    joined = "s" + stacked + "yx" * bool(needs_planes) + str(along).lower() * remembers
    six = six.rechunk(
        tuple(
            -1 if axis in joined else tuple(filter(None, chunks))
            for axis, chunks in zip(ALL, six.chunks, strict=True)
        )
    )
    graph = Graph(six, chain, dict(keywords))
    result = _numpy.result_of(chain, graph.source, graph.options)
    sides, dtype, _ = result
    _numpy.warn_of_scaling(_numpy.sample_type(six.dtype), dtype, graph.options)
    if needs_planes:
        chunks = [(sides[i],) if axis in joined else six.chunks[i] for i, axis in enumerate(ALL)]
        work = partial(in_one_piece, chain, graph.keywords)
        made = six.map_blocks(work, chunks=chunks, meta=np.empty((0,) * 6, dtype), name=graph.name)
    else:
        made = graph.build(result)
    made_axes = axes.of_result(six.shape[5], sides[5], stacked)
    return made_axes.collapsed(made), made_axes
