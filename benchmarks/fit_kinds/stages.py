"""The stages of the fit."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import wraps
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator, default_rng

from benchmarks.fit_kinds import choosing, cutting, pairing
from benchmarks.fit_kinds.training import arrays_of, use_weights
from benchmarks.fit_kinds.truth import Truth
from benchmarks.studies.drawing import synthetic, varied
from benchmarks.studies.parts import ONE_OFF, Labelled
from benchmarks.studies.public import FOLDS, PARTLY_CODED, studies_of
from benchmarks.studies.relatives import relatives

SYNTHETIC, RELATIVES = "synthetic", "relatives"


def kept(stage: Callable) -> Callable:
    """Runs the stage unless its result is in the work folder."""

    @wraps(stage)
    def run(self: "Stages", *arguments: object) -> object:
        path = self.work / "-".join(map(str, [stage.__name__, *arguments]))
        if not path.exists():
            result = stage(self, *arguments)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".part").write_bytes(pickle.dumps(result))
            path.with_suffix(".part").rename(path)
            print(path.name, flush=True)
        return pickle.loads(path.read_bytes())

    return run


def sets_without(part: int | None) -> list[str]:
    names = [name for number, fold in enumerate(FOLDS) if number != part for name in fold.split()]
    return [name for name in names if name not in PARTLY_CODED]


@dataclass(frozen=True)
class Stages:
    sets: Path
    work: Path

    @kept
    def public(self, name: str) -> list[Labelled]:
        return list(studies_of(self.sets / name))

    def drawn(self, source: str, seed: int, count: int) -> Iterator[tuple[Generator, Labelled]]:
        draw = {SYNTHETIC: synthetic, RELATIVES: relatives}.get(source)
        studies = [] if draw else self.public(source)
        for number in range(count):
            rng = default_rng([seed, number])
            yield rng, draw(rng) if draw else varied(rng, studies)

    @kept
    def steps(self) -> list[cutting.Example]:
        studies = self.drawn(SYNTHETIC, 0, 9000)
        return [one for rng, study in studies for one in cutting.examples_of(rng, Truth.of(study))]

    @kept
    def cutter(self) -> torch.nn.ModuleDict:
        """Public sets did not help it on sets from other sources, so it sees none."""
        torch.manual_seed(0)
        examples = self.steps()
        network = cutting.new_network(examples[0].cues.shape[1])
        cutting.fit(default_rng(0), network, examples, 24_000, 4e-3)
        cutting.check_against_package(network, examples[0])
        return network

    @kept
    def pairs(self, source: str) -> list[pairing.Example]:
        use_weights(self.work / "cutter_alone", arrays_of(self.cutter()), {})
        count = {SYNTHETIC: 6000, RELATIVES: 5000}.get(source)
        if count is None:  # a set with many events that occur once has many more studies in it
            count = 240 if (self.public(source)[0].events[:, 3] == ONE_OFF).mean() > 0.25 else 60
        examples = []
        for number, (_, study) in enumerate(self.drawn(source, 2, count)):
            limits = (study.shortest, study.longest) if number % 3 else (None, None)
            if source == RELATIVES:
                lengths = np.diff(study.events[:, 1:3])
                limits = int(0.8 * lengths.min()), int(1.25 * lengths.max()) + 1
            examples.append(pairing.example_of(Truth.of(study), study.rate, limits))
        return [one for one in examples if one]

    @kept
    def first_grouper(self) -> torch.nn.ModuleDict:
        torch.manual_seed(0)
        pools = [(0.55, self.pairs(SYNTHETIC)), (0.45, self.pairs(RELATIVES))]
        network = pairing.new_network(pools[0][1][0])
        pairing.fit(default_rng(0), network, pools, 32_000, 3e-3)
        return network

    @kept
    def grouper(self, part: int | None) -> torch.nn.ModuleDict:
        network, names = self.first_grouper(), sets_without(part)
        pools = [(0.35, self.pairs(SYNTHETIC)), (0.2, self.pairs(RELATIVES))]
        pools += [(0.45 / len(names), self.pairs(name)) for name in names]
        pairing.fit(default_rng(1), network, pools, 3000, 1e-3)
        return network

    def use_networks(self, part: int | None, **numbers: np.ndarray) -> Path:
        folder = self.work / ("all" if part is None else f"without_{part}")
        rows = {name: one[None].astype(np.float32) for name, one in numbers.items()}
        use_weights(folder, arrays_of(self.cutter()), arrays_of(self.grouper(part)) | rows)
        return folder

    @kept
    def choices(self, part: int | None) -> list[choosing.Choice]:
        self.use_networks(part)
        counts = dict.fromkeys(sets_without(part), 24) | {SYNTHETIC: 800}
        studies = (study for name in counts for _, study in self.drawn(name, 3, counts[name]))
        return [one for study in studies if (one := choosing.choice_in(study))]

    @kept
    def null(self, part: int | None) -> np.ndarray:
        self.use_networks(part, levels=choosing.fitted(self.choices(part)))
        return np.sort([choosing.evidence_in_noise(default_rng([4, k])) for k in range(999)])

    def weights(self, part: int | None) -> Path:
        levels = choosing.fitted(self.choices(part))
        return self.use_networks(part, levels=levels, null=self.null(part))
