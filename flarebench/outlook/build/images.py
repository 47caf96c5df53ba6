"""What a pack's images add to the reports, as they are and as coarse as the archives would give them."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

import numpy as np
import pandas as pd
import torch
from PIL import Image

from data_prep.channels import SIZE
from data_prep.pack import Pack
from data_prep.sources.grey_levels import from_grey, to_grey
from data_prep.sources.images import decode, encode
from data_prep.sun.names import Slot
from flarebench.data.batches import Inputs
from flarebench.forecasting.inputs import open_samples
from flarebench.outlook.classes import SCALES, SCENARIOS, events_on_scale, scale_at
from flarebench.outlook.image_term import FITTED, ImageTerm
from flarebench.outlook.networks import evidence, load_ensemble
from flarebench.runs.ensemble import FinishedRun
from flarebench.verification.bootstrap import RegionBootstrap
from flarebench.verification.skill import gini

ON_THE_HOUR = datetime(2020, 1, 1)
ARCSEC = {"frame": 1.2, "AIA": 2.4, "HMI": 2.0}  # a pixel


def out_of_fold_evidence(pack: Pack, runs: Sequence[FinishedRun]) -> pd.DataFrame:
    """For each validation sample with enough images: its `fold`, and its `sharp` and `coarse` evidence."""
    members = [load_ensemble([run.folder.best]) for run in runs]
    network = members[0].networks[0]
    fold_of = {id: k for k, run in enumerate(runs) for id in run.predictions.id[run.predictions.split == "validation"]}
    table = pack.samples.assign(fold=pack.samples.id.map(fold_of), sharp=np.nan, coarse=np.nan)
    with open_samples(pack.path, network) as samples:
        for rows, chunk in samples.chunks(network.channels):
            folds = table.fold[rows].where(network.has_enough_images(chunk.inputs).numpy())
            for fold in folds.dropna().unique():
                own = torch.tensor((folds == fold).to_numpy())
                inputs, member = Inputs._make(field[own] for field in chunk.inputs), members[int(fold)]
                found = evidence(member, inputs), evidence(member, as_archived(inputs, network.image_channels))
                table.loc[folds.index[folds == fold], ["sharp", "coarse"]] = np.transpose(found)
    return table.dropna(subset="coarse")


def as_archived(inputs: Inputs, channels: tuple[str, ...]) -> Inputs:
    """With the archives' pixels, and only the time steps that they have."""
    images, usable = inputs.images.numpy().copy(), inputs.usable.clone()
    for sample, channel, step in np.ndindex(usable.shape):
        slot, frame = Slot(ON_THE_HOUR, channels[channel], step), images[sample, channel, step]
        usable[sample, channel, step] &= bool(slot.names())
        binned_size = round(SIZE * ARCSEC["frame"] / ARCSEC[slot.instrument])
        binned = Image.fromarray(from_grey(frame, slot.channel)).resize((binned_size,) * 2, Image.Resampling.BOX)
        values = np.asarray(binned.resize((SIZE, SIZE), Image.Resampling.BICUBIC))
        decode(encode(to_grey(values, slot.channel)), frame)
    return inputs._replace(images=torch.from_numpy(images), usable=usable)


def fit_term(samples: pd.DataFrame, pixels: str = "coarse") -> ImageTerm:
    """`samples` have their evidence, and the reports' probabilities."""
    return ImageTerm.fit(samples[SCENARIOS].to_numpy(), samples[pixels].to_numpy(), _events(samples))


def verify_term(samples: pd.DataFrame) -> pd.DataFrame:
    """Gini with and without images. Each fold's term is fitted on the others."""
    forecasts = {"reports": samples[SCENARIOS].to_numpy()}
    for pixels in ("sharp", "coarse"):
        revised = forecasts[f"with {pixels} images"] = forecasts["reports"].copy()
        for fold in samples.fold.unique():
            own = (samples.fold == fold).to_numpy()
            revised[own] = fit_term(samples[~own], pixels).revise(revised[own], samples[pixels][own].to_numpy())
    rows = []
    for k, happened in enumerate(_events(samples).T[:FITTED]):
        bootstrap = RegionBootstrap(happened, samples.region)
        ginis = bootstrap.estimate([partial(gini, happened, forecast[:, k]) for forecast in forecasts.values()])
        gains = bootstrap.compare(ginis)
        for row, name in enumerate(forecasts):
            counts = {"scenario": SCENARIOS[k], "samples": len(happened), "events": happened.sum(), "model": name}
            score = "{:.3f} [{:.3f}, {:.3f}]".format(ginis[row].value, *bootstrap.interval(ginis[row]))
            gain = f"{gains.difference[row, 0]:+.3f} ± {gains.margin[row, 0]:.3f}" if row else ""
            rows.append(counts | {"Gini": score, "gain": gain})
    return pd.DataFrame(rows)


def _events(samples: pd.DataFrame) -> np.ndarray:
    return np.where(
        scale_at(samples.time)[:, None], *(events_on_scale(samples.peak_flux, scale) for scale in reversed(SCALES))
    )
