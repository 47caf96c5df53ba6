"""The questions that a model can be asked. Each sets one range of peak flux against a weaker one."""

import math
import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from data_prep.plumbing.errors import InputError
from data_prep.samples import CLASS_FLUX, goes_flux

C, M = CLASS_FLUX
LEVEL = r"([bcmx](?:[1-9](?:\.[1-9])?)?|x[1-9]\d)"  # one spelling for each, such as m5 or c2.5


@dataclass(frozen=True)
class Scenario:
    """Ranges are in W/m², from the first flux up to but not including the second."""

    title: str
    negative: tuple[float, float]
    positive: tuple[float, float]

    def labels(self, peak_flux: ArrayLike) -> np.ndarray:
        return _within(peak_flux, self.positive).astype(int)

    def includes(self, peak_flux: ArrayLike) -> np.ndarray:
        return _within(peak_flux, self.negative) | _within(peak_flux, self.positive)

    @property
    def left_out(self) -> str | None:
        """The fluxes that are neither positive nor negative, in words."""
        edges = (0, *self.negative, *self.positive, math.inf)
        gaps = [gap for gap in zip(edges[::2], edges[1::2], strict=True) if gap[0] < gap[1]]
        return " or ".join(map(describe_range, gaps)) or None


SCENARIOS = {
    "c_vs_0": Scenario("C vs 0", (0, C), (C, M)),
    "m_vs_c": Scenario("M vs C", (C, M), (M, math.inf)),
    "m_vs_0": Scenario("M vs 0", (0, C), (M, math.inf)),
    "c_plus": Scenario("C or stronger", (0, C), (C, math.inf)),
    "m_plus": Scenario("M or stronger", (0, M), (M, math.inf)),
}
STUDY_SCENARIOS = ("c_vs_0", "m_vs_c", "m_vs_0")
JOINT = "joint"  # one model for all of SCENARIOS
TRAINABLE = (*SCENARIOS, JOINT)


def parse_scenario(name: str) -> Scenario:
    """One of `SCENARIOS`, or one that its name defines, such as x_plus, m5_plus or m5_vs_below_c."""
    if name in SCENARIOS:
        return SCENARIOS[name]
    if match := re.fullmatch(f"{LEVEL}_plus", name):
        return Scenario(f"{match[1].upper()} or stronger", (0, _flux(match[1])), (_flux(match[1]), math.inf))
    match = re.fullmatch(f"{LEVEL}_vs_below_{LEVEL}", name)
    if match and _flux(match[1]) > _flux(match[2]):
        title = f"{match[1].upper()} or stronger vs below {match[2].upper()}"
        return Scenario(title, (0, _flux(match[2])), (_flux(match[1]), math.inf))
    raise InputError(
        f"Unknown scenario '{name}'. Choose from: {', '.join(TRAINABLE)}, x_plus; "
        "or name your own bounds, as in m5_plus or m5_vs_below_c2.5."
    )


def is_scenario(name: str) -> bool:
    try:
        parse_scenario(name)
    except InputError:
        return False
    return True


def scenario_name(text: str) -> str:
    """The checked name of a scenario, or `joint`."""
    name = str(text).strip().lower()
    if name != JOINT:
        parse_scenario(name)
    return name


def scored_on(trained: str) -> tuple[str, ...]:
    return tuple(SCENARIOS) if trained == JOINT else (trained,)


def judged_on(trained: str) -> tuple[str, ...]:
    """The scenarios whose mean score chooses between epochs and settings."""
    return STUDY_SCENARIOS if trained == JOINT else (trained,)


def trains_on(scenario: str, peak_flux: ArrayLike) -> np.ndarray:
    return parse_scenario("c_plus" if scenario == JOINT else scenario).includes(peak_flux)


def targets(scenario: str, peak_flux: ArrayLike) -> np.ndarray:
    """What a model learns: the label, or under `joint` the decades of flux above C1.0.

    Fluxes under B1.0 count as B1.0: they are lost in the X-ray background, and "no flare" is coded as 1e-9.
    """
    if scenario != JOINT:
        return parse_scenario(scenario).labels(peak_flux).astype(np.float32)
    return np.log10(np.asarray(peak_flux) / C).clip(min=-1).astype(np.float32)


def flux_estimate(joint_scores: ArrayLike) -> np.ndarray:
    """W/m², held within B1.0 to X100."""
    return C * 10 ** np.asarray(joint_scores, dtype=float).clip(-1, 4)


def describe_range(bounds: tuple[float, float]) -> str:
    classes = {(0, C): "class 0", (C, M): "class C", (M, math.inf): "class M", (1e-4, math.inf): "class X"}
    low, high = bounds
    return classes.get(bounds, f"a flux from {low:g}" + (f" to {high:g}" if high < math.inf else ""))


def _flux(level: str) -> float:
    return goes_flux(level[0], level[1:] or "1")


def _within(peak_flux: ArrayLike, bounds: tuple[float, float]) -> np.ndarray:
    flux = np.asarray(peak_flux, dtype=float)
    return (flux >= bounds[0]) & (flux < bounds[1])
