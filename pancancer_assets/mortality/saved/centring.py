"""Which centre new samples of a cancer type are compared with."""

import numpy as np

from pancancer_assets.mortality.scaling import ALL_PATIENTS, Scaler, gene_means

LEAST_GROUP = 10
"""The fewest patients that a mean may stand for: one of fewer is unreliable, and close to their own data."""
_BATCH_OFFSET = 0.2
"""The mean squared offset from a reference, in gene variances, above which samples are another batch."""
_MOST_SHIFT, _MOST_DISTANCE = 1.0, 3.0
"""How far a sample's genes may lie from a reference, in standard deviations: their median, and their RMS."""


def choose_centre(scaler: Scaler, name: str, values: np.ndarray) -> tuple[np.ndarray | None, bool, str]:
    """One type's centre, whether it is a stored one, and a note. Without a centre the note says why.

    A stored reference is preferred, since a score then does not depend on who else is in the file.
    """
    own = gene_means(values, np.arange(len(values)))
    enough = scaler.within_type and len(values) >= LEAST_GROUP
    alone = f"centred on the file's {len(values)} {name} samples, so each score depends on the others"
    known = {group: centre for group, centre in scaler.centres.items() if group != ALL_PATIENTS}
    references = [centre for (_, kind), centre in known.items() if kind == name]
    if not scaler.within_type:
        references = [scaler.centres[ALL_PATIENTS]]
    if not references:
        types = ", ".join(sorted({kind for _, kind in known})) or "none"
        missing = (
            f"the model has no reference for cancer type {name!r} (it has {types}). Name one of those with "
            f"--cancer-type, or give at least {LEAST_GROUP} samples of the new type"
        )
        return (own, False, alone) if enough else (None, False, missing)
    offsets = [np.nanmean(((own - centre) / scaler.spread) ** 2) for centre in references]
    reference = references[int(np.argmin(offsets))]
    # A mean of n samples is off by 1/n of a variance by chance alone.
    if enough and min(offsets) > _BATCH_OFFSET + 1 / len(values):
        return own, False, f"{alone} (they lie apart from the stored reference)"
    if comparable(values, reference, scaler).mean() >= 0.5:
        return reference, True, "scaled by the stored reference, so it does not depend on other samples"
    remedy = f", or give at least {LEAST_GROUP} {name} samples" if scaler.within_type else ""
    return (
        None,
        False,
        f"the {name} values are not on the training data's scale. Check the unit and the type{remedy}",
    )


def comparable(values: np.ndarray, centre: np.ndarray, scaler: Scaler) -> np.ndarray:
    z = (values - centre) / scaler.spread
    # A few genes that were nearly constant in training must not decide.
    distance = np.sqrt(np.nanmean(z.clip(-10, 10) ** 2, axis=1))
    return (np.abs(np.nanmedian(z, axis=1)) <= _MOST_SHIFT) & (distance <= _MOST_DISTANCE)
