"""Run by the peer's own Python: KIND FOLDER DEVICE BATCH_SIZE..., with the titles on stdin."""

import json
import resource
import sys
import time

from minicons import scorer


def main() -> None:
    kind, folder, device, *sizes = sys.argv[1:]
    model = (scorer.IncrementalLMScorer if kind == "causal" else scorer.MaskedLMScorer)(
        folder, device
    )
    titles, rates = json.load(sys.stdin), {}
    model.token_score(titles[:2], surprisal=True)
    for size in map(int, sizes):
        started = time.perf_counter()
        for start in range(0, len(titles), size):
            model.token_score(titles[start : start + size], surprisal=True, base_two=True)
        rates[size] = len(titles) / (time.perf_counter() - started)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(json.dumps({"rates": rates, "memory": memory}))


if __name__ == "__main__":
    main()
