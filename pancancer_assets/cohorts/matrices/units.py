"""Expression units: read one, test it against the values, or infer it."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pancancer_assets.errors import InputError

INFER = "infer"
_QUANTITIES = {
    "counts": "counts?|raw(_?counts?)?|expected_?counts?|read_?counts?",
    "tpm": "tpm",
    "fpkm": "[fr]pkm",
    "cpm": "cpm",
    "normalized": "norm(ali[sz]ed)?(_?counts?)?|fpkm[-_]?uq",
    "intensity": "intensit(y|ies)|signal",
    "ratio": "ratios?",
    "zscore": "z[-_]?scores?",
}
RELATIVE = ("ratio", "zscore")
"""Quantities that compare samples within a gene, and say nothing of the gene's level."""
_BASES = {"log2": 2.0, "log10": 10.0, "ln": float(np.e)}
_LARGEST_LOG2 = 32
_FPKM_TOTAL = 8e6
"""A sample's FPKM values sum to less than this, and its counts to more."""
_MOSTLY = 0.7
_MIN_GENES_TO_JUDGE = 20
_MIN_GENES_FOR_ARRAYS = 1000
_LARGEST_LOG10_INTENSITY = 5.5
_LOG10_RATIO_SPREAD = 0.3
_MIN_GENES_FOR_TOTALS = 10_000


@dataclass(frozen=True)
class Unit:
    """`quantity`, or `log(quantity + offset)`."""

    quantity: str
    log: str | None = None
    offset: float = 0.0

    def __str__(self) -> str:
        if not self.log:
            return self.quantity
        return f"{self.log}({self.quantity}{f'+{self.offset:g}' if self.offset else ''})"

    def to_linear(self, values: np.ndarray) -> np.ndarray:
        """The quantity itself, in float64. A ratio's is its log2, and a z-score's is itself."""
        linear = values.astype(np.float64)
        if self.quantity == "ratio":
            linear = (
                linear * np.log2(_BASES[self.log])
                if self.log
                else np.log2(np.where(linear > 0, linear, np.nan))
            )
        if self.quantity in RELATIVE:
            return np.where(np.isfinite(linear), linear, np.nan)
        if self.log:
            linear *= np.log2(_BASES[self.log])
            np.exp2(linear, out=linear)
            linear -= self.offset
            # The log of the offset was rounded in the file, so a zero comes back as nearly zero.
            linear[linear < 1e-3 * self.offset] = 0
        return np.maximum(linear, 0, out=linear)


def parse_unit(text: str) -> Unit:
    compact = re.sub(r"^log1p\((.*)\)$", r"ln(\1+1)", re.sub(r"\s", "", text.lower()))
    logged = re.fullmatch(r"(log2|log10|ln)\(([^+]+)(?:\+(\d*\.?\d+(?:e-\d+)?))?\)", compact)
    name = logged[2] if logged else compact
    for quantity, spellings in _QUANTITIES.items():
        if re.fullmatch(spellings, name):
            return Unit(quantity, logged[1], float(logged[3] or 0)) if logged else Unit(quantity)
    raise InputError(
        f"unit {text!r} is not known. Use {', '.join(_QUANTITIES)}, a log such as log2(tpm+1), or {INFER}."
    )


def resolve_unit(stated: str, values: np.ndarray, path: Path) -> Unit:
    """The unit of some samples by genes. A stated unit that they contradict is refused."""
    unit = None if stated.strip().lower() == INFER else parse_unit(stated)
    finite = values[np.isfinite(values)]
    if not finite.any():
        raise InputError(f"{path}: every expression value is zero or missing.")
    if finite.min() in (-99, -999, -9999):
        raise InputError(f"{path}: {finite.min():g} looks like a code for a missing value. Leave it blank.")
    suggested = _relative_unit(values, finite) or _infer(values, finite)
    if unit is None:
        return suggested
    if suggested.quantity == "ratio" and unit.quantity in ("normalized", "intensity") and not unit.offset:
        unit = Unit("ratio", unit.log) if unit.log else unit
    if finding := _contradiction(unit, suggested, values, finite):
        raise InputError(
            f"{path}: the unit is given as {stated}, but {finding}. The values suggest `unit: {suggested}`."
        )
    return unit


def _relative_unit(values: np.ndarray, finite: np.ndarray) -> Unit | None:
    """Z-scores and two-colour ratios lie about zero, where logs of expression differ widely by gene."""
    if not 0.2 < np.mean(finite < 0) < 0.8 or len(values) < 3:
        return None
    genes = pd.DataFrame(np.where(np.isfinite(values), values, np.nan))
    level, spread = genes.mean(), genes.std()
    if _is_centred(values) and 0.7 < spread.quantile(0.25) < spread.median() < 1.2:
        return Unit("zscore")
    if level.abs().median() < 1.5 * spread.median() and not _floor_offset(finite, "log2"):
        return Unit("ratio", "log2" if spread.median() > _LOG10_RATIO_SPREAD else "log10")
    return None


def _is_centred(values: np.ndarray) -> bool:
    filled = np.where(np.isfinite(values), values, 0)
    return bool(np.mean(np.abs(filled.mean(axis=0)) < 0.5 * filled.std(axis=0)) > 0.8)


def _totals(linear: np.ndarray) -> np.ndarray:
    return np.nansum(linear, axis=1)


def _sums_to_a_million(linear: np.ndarray) -> bool:
    return bool(np.mean(np.abs(_totals(linear) / 1e6 - 1) < 0.02) > 0.8)


def _whole_share(linear: np.ndarray) -> float:
    # Only small values still show whether they were whole after a rounded log.
    small = linear[(linear > 0.5) & (linear < 50)]
    if small.size < 20:
        small = linear[linear > 0.5]
    return float(np.mean(np.abs(small - np.round(small)) < 0.02)) if small.size else 0.0


def _floor_offset(finite: np.ndarray, log: str) -> float | None:
    """The offset that the lowest value implies, if enough values sit there to be the zeros."""
    lowest = float(finite.min())
    if lowest <= 0 and np.mean(finite == lowest) > 0.005 and np.sum(finite == lowest) > 5:
        return float(f"{_BASES[log] ** lowest:.2g}")
    return None


def _infer(values: np.ndarray, finite: np.ndarray) -> Unit:
    form = Unit("normalized")
    if finite.max() <= _LARGEST_LOG2 and _whole_share(finite) < _MOSTLY:
        default = float(np.mean(finite < 0) < 0.02)
        forms = [Unit("tpm", log, _floor_offset(finite, log) or default) for log in _BASES]
        form = next((unit for unit in forms if _sums_to_a_million(unit.to_linear(values))), forms[0])
    linear = form.to_linear(values)
    totals = _totals(linear)
    if _sums_to_a_million(linear):
        quantity = "tpm"
    elif _whole_share(linear) > _MOSTLY:
        quantity = "counts"
    elif form.log and values.shape[1] >= _MIN_GENES_FOR_ARRAYS and np.mean(finite <= 0) < 1e-4:
        # An array has background everywhere, where sequencing has zeros.
        return Unit("intensity", "log2" if finite.max() > _LARGEST_LOG10_INTENSITY else "log10")
    elif values.shape[1] < _MIN_GENES_FOR_TOTALS or np.median(totals) > _FPKM_TOTAL:
        quantity = "normalized"
    else:
        quantity = "tpm" if totals.max() < 1.02e6 else "fpkm"
    return Unit(quantity, form.log, form.offset)


def _contradiction(unit: Unit, suggested: Unit, values: np.ndarray, finite: np.ndarray) -> str | None:
    lowest, highest = float(finite.min()), float(finite.max())
    enough = values.shape[1] >= _MIN_GENES_TO_JUDGE
    if unit.quantity in RELATIVE:
        if np.mean(finite < 0) > 0.02:
            return None if unit.log or unit.quantity == "zscore" else f"values go down to {lowest:.4g}"
        return "hardly any value is negative" if unit.log or unit.quantity == "zscore" else None
    if suggested.quantity in RELATIVE and _is_centred(values):
        return f"values go down to {lowest:.4g} and lie about zero, like z-scores or microarray ratios"
    if not unit.log:
        if np.mean(finite < 0) > 0.02:
            return f"values go down to {lowest:.4g}"
        if enough and suggested.log:
            return f"no value is above {highest:.4g}"
    else:
        if highest * np.log2(_BASES[unit.log]) > _LARGEST_LOG2:
            return f"values go up to {highest:.4g}"
        if unit.offset and np.mean(finite < np.log(unit.offset) / np.log(_BASES[unit.log]) - 0.05) > 0.02:
            return f"values go down to {lowest:.4g}"
        floor = _floor_offset(finite, unit.log)
        if enough and floor and not np.isclose(floor, unit.offset, rtol=0.1):
            return f"many values sit at a floor of {lowest:.4g}"
        if suggested.log not in (unit.log, "log2", None) and suggested.quantity not in RELATIVE:
            return f"values that go up to {highest:.4g} fit {suggested.log}"
    return _wrong_quantity(unit, unit.to_linear(values)) if enough else None


def _wrong_quantity(unit: Unit, linear: np.ndarray) -> str | None:
    low, usual, high = np.quantile(_totals(linear), [0.1, 0.5, 0.9])
    whole = _whole_share(linear)
    if unit.quantity in ("tpm", "cpm") and (usual > 2e6 or (high > 1.05e6 and whole > _MOSTLY)):
        return f"samples sum to {high:.3g}, where they cannot pass a million"
    if unit.quantity == "counts" and whole < _MOSTLY and _sums_to_a_million(linear):
        return "the values are fractions and every sample sums to a million"
    if unit.quantity == "counts" and whole < 0.15 and usual < _FPKM_TOTAL:
        if linear.shape[1] >= _MIN_GENES_FOR_TOTALS:
            return f"the values are fractions and a sample sums to only {usual:.3g}"
        positive = linear[linear > 0]
        if np.count_nonzero(positive < 0.5) > 0.05 * len(positive):
            return "the values are fractions, and many are under half a read"
    if unit.quantity == "fpkm" and whole > _MOSTLY and high > 2e6:
        return "the values are whole numbers"
    if unit.quantity == "normalized" and whole > _MOSTLY and high > 2 * low:
        return "the values are whole numbers whose totals differ as sequencing depths do"
    return None
