"""Read WordNet's index files, and tables of bigram counts."""

import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from iggy.errors import IggyError
from iggy.formats.decoding import decode
from iggy.formats.reading import read_bytes

_INDEXES = ("index.noun", "index.verb", "index.adj", "index.adv")


def read_synset_counts(paths: Sequence[Path]) -> dict[str, int]:
    """Each lemma's synsets over all parts of speech, from NLTK's zip or a WordNet folder."""
    counts: Counter[str] = Counter()
    for index in _index_files(paths):
        for line in decode(index, "WordNet").split("\n"):
            fields = line.split()
            # The lines of the licence start with a space.
            if len(fields) > 2 and not line.startswith(" ") and fields[2].isdecimal():
                counts[fields[0]] += int(fields[2])
    if not counts:
        raise IggyError(f"resources.wordnet should be a folder or zip that holds {_INDEXES[0]}.")
    return dict(counts)


def read_bigram_counts(paths: Sequence[Path]) -> dict[str, int]:
    """Lines of two words, a tab and a count. In lower case, the commonest spelling counts."""
    counts: dict[str, int] = {}
    for path in paths:
        for number, line in enumerate(decode(read_bytes(path), str(path)).split("\n"), start=1):
            if not line.strip():
                continue
            bigram, _, count = line.strip().lower().rpartition("\t")
            if not (bigram and count.isdecimal()):
                raise IggyError(f"{path}, line {number}: expected two words, a tab and a count.")
            counts[bigram] = max(int(count), counts.get(bigram, 0))
    return counts


def _index_files(paths: Sequence[Path]) -> Iterator[bytes]:
    for path in paths:
        if path.name in _INDEXES:
            yield read_bytes(path)
        elif zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                yield from (archive.read(n) for n in archive.namelist() if Path(n).name in _INDEXES)
