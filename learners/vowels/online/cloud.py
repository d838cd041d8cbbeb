"""The words to be heard, and the particles that hear them. Nothing in a cloud depends on words that are yet to come."""

from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array
from learners.kernels.compiler import inlined
from learners.vowels.frames import FramePrior
from learners.vowels.gaussians import LANES, NEW, Gaussians
from learners.vowels.online.heap import NOTHING, Heap, empty_heap

LEXICON, LINEAGE = range(2)  # a particle's roots in the heap
TRACED = ("log_probability", "categories", "words_found", "log_evidence", "effective_particles")
TRACE = np.dtype([(name, np.float64) for name in TRACED])
PARTICLE = np.dtype(
    [
        ("log_weight", np.float64),
        ("log_probability", np.float64),  # of its choices and the words
        ("slots", np.int64),
        ("items", np.int64),
    ]
)
EXTENTS = np.dtype([("categories", np.int64), ("cells", np.int64)])


class Words(NamedTuple):
    values: Array  # (V, d)
    offsets: Array  # (W + 1,)
    frame_of: Array  # (W,) numbered in order of first hearing
    frames: FramePrior
    gaussians: Gaussians  # for its prior alone
    alpha_c: float
    alpha_l: float
    has_lexicon: bool  # or else each sound is a slot of its own
    is_greedy: bool


class Cloud(NamedTuple):
    # A row for each particle, which is its place.
    particles: Array  # PARTICLE records
    roots: Array  # (2 · particles,) a table from each frame to its items, and the places that it had before
    used: Array
    members: Array  # of each category, with α_C for NEW
    moments: Array
    predictive: Array
    frame_counts: Array
    # Shared.
    heap: Heap
    extents: Array  # (1,) the most that any particle has had: categories, and cells for the items of one frame
    key: Array  # (1,) of all random numbers
    # A row for each word or sound. The choices and their traces mean something only with one particle.
    first_places: Array  # whose random numbers the first particle takes
    items: Array  # among those of the word's frame
    labels: Array
    traces: Array  # TRACE records


def new_cloud(words: Words, count: int, key: Array) -> Cloud:
    capacity = 2 * LANES
    members = np.zeros((count, capacity))
    members[:, NEW] = words.alpha_c
    return Cloud(
        particles=np.zeros(count, PARTICLE),
        roots=np.full(2 * count, NOTHING),
        used=np.ones((count, 1), np.int64),
        members=members,
        moments=np.zeros((count, capacity, words.gaussians.moments.shape[1])),
        predictive=np.zeros((count, len(words.gaussians.predictive), capacity)),
        frame_counts=np.zeros((count, 0), np.int32),
        heap=empty_heap(),
        extents=np.array([(1, 0)], EXTENTS),
        key=key,
        first_places=np.zeros(0, np.int32),
        items=np.zeros(0, np.int32),
        labels=np.zeros(0, np.int32),
        traces=np.zeros(0, TRACE),
    )


def with_room_for_words(cloud: Cloud, words: Words) -> Cloud:
    count = len(words.frame_of)
    return cloud._replace(
        frame_counts=_grown(cloud.frame_counts, len(words.frames.counters), axis=1),
        first_places=_grown(cloud.first_places, count),
        items=_grown(cloud.items, count),
        labels=_grown(cloud.labels, len(words.values)),
        traces=_grown(cloud.traces, count),
    )


def with_room_for_categories(cloud: Cloud, count: int) -> Cloud:
    if count <= cloud.members.shape[1]:
        return cloud
    capacity = (count * 5 // 4 // LANES + 1) * LANES
    return cloud._replace(
        members=_grown(cloud.members, capacity, axis=1),
        moments=_grown(cloud.moments, capacity, axis=1),
        predictive=_grown(cloud.predictive, capacity, axis=2),
    )


def _grown(array: Array, length: int, axis: int = 0) -> Array:
    if array.shape[axis] >= length:
        return array
    grown = np.zeros((*array.shape[:axis], length, *array.shape[axis + 1 :]), array.dtype)
    grown[tuple(map(slice, array.shape))] = array
    return grown


@inlined
def gaussians_of(prior: Gaussians, cloud: Cloud, place: int) -> Gaussians:
    own = cloud.moments[place], cloud.predictive[place], cloud.used[place]
    return Gaussians(prior.axes, prior.nu_0, prior.normalisers, own[0], own[1], own[2], prior.matrices)
