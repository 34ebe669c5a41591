import io
import json
import subprocess
import sys

import pytest

import iggy

TITLES = ["Do ducks sneeze?", "Café [bold]cats"]


def modules_loaded_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "iggy", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    return result.stdout, {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


def test_scores_go_to_stdout_without_loading_lightning(trained):
    run = trained("model=scibert_f")
    out, modules = modules_loaded_by("score", "--model", run, *TITLES)
    scores = iggy.load(run).score(TITLES)
    assert out.splitlines() == [f"{s:.4f}\t{t}" for s, t in zip(scores, TITLES, strict=True)]
    assert "torch" in modules
    assert "lightning" not in modules


def test_help_loads_nothing_heavy():
    out, modules = modules_loaded_by("--help")
    assert "explain" in out
    assert not modules & {"torch", "numpy", "hydra"}


def test_json_lines_from_stdin(cli, trained, monkeypatch):
    typed = f"{TITLES[0]}\r\n\r\n{TITLES[1]}\r\n".encode("utf-16")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed)))
    result = cli("score", "--model", trained("model=iggy"), "--json").succeeded()
    scores = iggy.load(trained("model=iggy")).score(TITLES)
    expected = [{"text": t, "score": s} for t, s in zip(TITLES, scores, strict=True)]
    assert list(map(json.loads, result.out.splitlines())) == expected
    assert "Skipped 1 empty" in result.err
    assert "Stand-in" in result.err


def test_a_folder_that_is_no_model(cli):
    cli("score", "--model", ".", "a cat").refused("not a model folder")


def test_a_missing_value_among_the_texts(trained):
    with pytest.raises(iggy.IggyError, match="Text 1 is nan"):
        iggy.load(trained("model=bow_lr")).score(["a cat", float("nan")])
