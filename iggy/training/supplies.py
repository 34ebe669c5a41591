"""Fetch the data, resources and encoders that a job names, and record what it really used."""

from pathlib import Path
from typing import Any

from iggy.data.labelled import Columns, LabelledTitles
from iggy.encoders.encoder import Encoder
from iggy.errors import IggyError
from iggy.formats.reading import read_table
from iggy.resources.resource import SAMPLE_FOLDER, Resource, locate
from iggy.training.settings import JobSettings, Slot

_PAPER_ENCODERS = {
    "general": ("BERT", {"google-bert/bert-base-uncased", "bert-base-uncased"}),
    "science": ("SciBERT", {"allenai/scibert_scivocab_uncased"}),
    "causal": ("GPT-2", {"openai-community/gpt2", "gpt2"}),
}


class Supplies:
    def __init__(self, settings: JobSettings) -> None:
        self.settings = settings
        self.encoders: dict[str, Encoder] = {}
        self.resources: dict[str, Resource] = {}

    def encoder(self, slot: Slot) -> Encoder:
        if slot not in self.encoders:
            try:
                self.encoders[slot] = Encoder.resolve(getattr(self.settings.encoders, slot))
            except IggyError as error:
                fix = f"Name another with encoders.{slot}=NAME_OR_FOLDER."
                if self.settings.encoders.science in _PAPER_ENCODERS[slot][1]:
                    fix += " With encoders=modern, ModernBERT stands in for SciBERT."
                raise IggyError(f"{error} {fix}") from error
        return self.encoders[slot]

    def resource(self, name: str) -> Resource:
        if name not in self.resources:
            self.resources[name] = locate(name, getattr(self.settings.resources, name))
        return self.resources[name]

    def labelled_titles(self) -> LabelledTitles:
        data = self.settings.data
        columns = Columns(
            data.text_column,
            data.label_column,
            text_fix="Name it with data.text_column=NAME.",
            label_fix="Name it with data.label_column=NAME.",
        )
        if data.name == "hub":
            from iggy.data.hub import read_hub_table

            table = read_hub_table(data.path, data.subset, data.split, data.revision)
        else:
            table = read_table(self._data_file(), columns.names)
        return LabelledTitles.from_table(table, columns)

    def describe(self) -> dict[str, Any]:
        return {
            "encoders": {slot: used.describe() for slot, used in self.encoders.items()},
            "resources": {name: used.describe() for name, used in self.resources.items()},
            "stand_ins": self.stand_ins(),
        }

    def stand_ins(self) -> list[str]:
        notes = []
        if self.settings.data.name == "sample":
            notes.append("The titles are the built-in sample: model-written and model-labelled.")
        if sampled := [name for name, used in self.resources.items() if used.origin == "sample"]:
            notes.append(f"The model-written sample stands in for {', '.join(sampled)}.")
        for slot, encoder in self.encoders.items():
            original, names = _PAPER_ENCODERS[slot]
            if encoder.name not in names:
                name = f"The local folder {encoder.name}" if encoder.local else encoder.name
                notes.append(f"{name} stands in for {original}.")
        return notes

    def _data_file(self) -> Path:
        if self.settings.data.name == "sample":
            return SAMPLE_FOLDER / "titles.csv"
        if self.settings.data.name == "file":
            return Path(self.settings.data.path).expanduser()
        paths = self.resource("ignobel").paths
        if len(paths) != 1:
            raise IggyError(
                "resources.ignobel should be one file. For the sample, use data=sample."
            )
        return paths[0]
