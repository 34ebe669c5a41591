"""Score a stream of titles a shard at a time, keeping each shard's scores as it ends."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

import iggy
from iggy.progress import progress_bar
from iggy.search.workers import ModelAddress, Setting, Workers
from iggy.storage.scores import ScoreStore, open_scores

log = logging.getLogger(__name__)

_SORTED_AT_ONCE = 10_000


@dataclass
class Shard:
    places: np.ndarray  # In the stream.
    items: list[Any]  # Each has a `title`.
    scores: np.ndarray


def scored_shards(
    items: Iterable[Any], model: ModelAddress, workers: Workers, label: str
) -> Iterator[Shard]:
    """Shards depend on the stream alone, so a resumed or spread search computes the same."""
    setting, found = workers.setting(model), 0
    producer = [iggy.__version__, model.digest, setting.precision]
    total = len(items) if isinstance(items, Sized) else None
    under_way: deque[Callable[[], Shard]] = deque()
    with (
        open_scores(producer, whole_shards=setting.is_quick) as store,
        progress_bar(label, total, "title") as bar,
    ):
        shards = _cut(iter(items), setting, store)
        while True:
            for shard in islice(shards, max(0, workers.capacity() - len(under_way))):
                found += int(np.isfinite(shard.scores).sum())
                under_way.append(_start(shard, model, workers, store))
            if not under_way:
                break
            shard = under_way.popleft()()
            bar.update(len(shard.items))
            yield shard
    if found:
        log.info("%s: %s score(s) were already in the cache.", label, f"{found:,}")


def _cut(items: Iterator[Any], setting: Setting, store: ScoreStore) -> Iterator[Shard]:
    """For an encoder, a shard holds titles of like length."""
    before = 0
    while window := list(islice(items, _SORTED_AT_ONCE)):
        order = np.arange(len(window))
        if not setting.is_quick:
            order = np.argsort([len(item.title) for item in window], kind="stable")
        for start in range(0, len(window), setting.shard_size):
            part = order[start : start + setting.shard_size]
            chosen = [window[at] for at in part.tolist()]
            yield Shard(before + part, chosen, store.find([item.title for item in chosen]))
        before += len(window)


def _start(
    shard: Shard, model: ModelAddress, workers: Workers, store: ScoreStore
) -> Callable[[], Shard]:
    missing = np.flatnonzero(np.isnan(shard.scores))
    if not len(missing):
        return lambda: shard
    titles = [shard.items[at].title for at in missing.tolist()]
    wait = workers.submit(model, titles)

    def finish() -> Shard:
        shard.scores[missing] = wait()
        store.keep(titles, shard.scores[missing])
        return shard

    return finish
