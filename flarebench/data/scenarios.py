"""The questions that a model can be asked."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from data_prep.samples import CLASS_FLUX, CLASSES, flare_class


@dataclass(frozen=True)
class Scenario:
    title: str
    negative: tuple[int, ...]  # indices into CLASSES
    positive: tuple[int, ...]

    def includes(self, peak_flux: ArrayLike) -> np.ndarray:
        return np.isin(flare_class(peak_flux), self.negative + self.positive)

    def labels(self, peak_flux: ArrayLike) -> np.ndarray:
        return np.isin(flare_class(peak_flux), self.positive).astype(int)

    @property
    def left_out(self) -> str | None:
        return next((name for k, name in enumerate(CLASSES) if k not in self.negative + self.positive), None)


SCENARIOS = {
    "c_vs_0": Scenario("C vs 0", (0,), (1,)),
    "m_vs_c": Scenario("M vs C", (1,), (2,)),
    "m_vs_0": Scenario("M vs 0", (0,), (2,)),
    "c_plus": Scenario("C or stronger", (0,), (1, 2)),
    "m_plus": Scenario("M or stronger", (0, 1), (2,)),
}
STUDY_SCENARIOS = ("c_vs_0", "m_vs_c", "m_vs_0")
JOINT = "joint"
TRAINABLE = (*SCENARIOS, JOINT)


def scored_on(trained: str) -> tuple[str, ...]:
    return tuple(SCENARIOS) if trained == JOINT else (trained,)


def trains_on(scenario: str, peak_flux: ArrayLike) -> np.ndarray:
    return SCENARIOS["c_plus" if scenario == JOINT else scenario].includes(peak_flux)


def targets(scenario: str, peak_flux: ArrayLike) -> np.ndarray:
    """What a model learns: the label, or under `joint` the decades of flux above C1.0.

    Fluxes under B1.0 count as B1.0: they are lost in the X-ray background, and "no flare" is coded as 1e-9.
    """
    if scenario != JOINT:
        return SCENARIOS[scenario].labels(peak_flux).astype(np.float32)
    return np.log10(np.asarray(peak_flux) / CLASS_FLUX[0]).clip(min=-1).astype(np.float32)


def flux_estimate(joint_scores: ArrayLike) -> np.ndarray:
    """W/m², held within B1.0 to X100."""
    return CLASS_FLUX[0] * 10 ** np.asarray(joint_scores, dtype=float).clip(-1, 4)
