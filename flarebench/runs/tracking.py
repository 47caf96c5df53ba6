"""W&B as a mirror of the files. Nothing here may prompt, hang or fail a run."""

from __future__ import annotations

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from data_prep.plumbing.errors import choose

if TYPE_CHECKING:
    import pandas as pd

MODES = ("auto", "online", "offline", "disabled")
TIMEOUT_SECONDS = 60
log = logging.getLogger(__name__)


@dataclass
class Tracking:
    mode: str = "auto"
    project: str = "flarebench"
    entity: str | None = None

    def __post_init__(self) -> None:
        self.mode = choose("wandb.mode", self.mode, MODES)


class Mirror:
    """One W&B run, kept in `folder/wandb`. Without a connection it falls back to offline, then to nothing."""

    def __init__(self, tracking: Tracking, folder: Path, **init: Any) -> None:
        self.run: Any = None
        self.problem: str | None = None
        mode = os.environ.get("WANDB_MODE", "auto") if tracking.mode == "auto" else tracking.mode
        if mode == "disabled":
            return
        if mode != "offline":
            with self.forgiving():
                if import_wandb().login(prompt=False, verify=False):
                    self.run = _start(tracking, folder, "online", init)
                elif mode == "online":
                    raise ConnectionError("not logged in, so the run is kept offline; run `wandb login`")
        if self.run is None:
            with self.forgiving():
                self.run = _start(tracking, folder, "offline", init)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self.run is not None:
            with self.forgiving():
                self.run.finish(exit_code=int(error is not None))

    @contextmanager
    def forgiving(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.problem = f"W&B: {error}"
            log.warning(self.problem)

    def log_history(self, history: list[dict[str, float]]) -> None:
        """Send the epochs that this W&B run lacks, which after an offline restart is all of them."""
        if self.run is not None:
            with self.forgiving():
                for row in history[self.run.step :]:
                    self.run.log(row, step=int(row["epoch"]), commit=True)

    def log_result(self, result: dict[str, Any], predictions: pd.DataFrame) -> None:
        if self.run is None:
            return
        with self.forgiving():
            from flarebench.verification.skill import roc

            wandb = import_wandb()
            summary = {"best_epoch": result["best_epoch"]}
            for split in ("validation", "test"):
                for scenario, scores in result[split].items():
                    prefix = split if len(result[split]) == 1 else f"{split}/{scenario}"
                    summary |= {f"{prefix}/{name}": value for name, value in scores.items()}
            self.run.summary.update(summary)
            test = predictions[predictions.split == "test"]
            points = [
                [scenario, x, y]
                for scenario, part in test.groupby("scenario")
                for x, y in zip(*roc(part.label.to_numpy(int), part.score)[:2], strict=True)
            ]
            curve = wandb.Table(["scenario", "false-alarm rate", "hit rate"], points)
            plot = wandb.plot.line(curve, "false-alarm rate", "hit rate", stroke="scenario", title="Test ROC")
            self.run.log({"roc": plot, "predictions": wandb.Table(dataframe=predictions)})


def import_wandb() -> Any:
    """Late, because it is slow, and with error reporting off, which its service reads once as it starts."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    return wandb


def _start(tracking: Tracking, folder: Path, mode: str, init: dict[str, Any]) -> Any:
    home, offline = folder / "wandb", mode == "offline"
    home.mkdir(parents=True, exist_ok=True)
    wandb = import_wandb()
    # The id is stored, not derived from the hash: W&B never takes back the id of a deleted run.
    id_file = home / "id"
    if not (id_file.exists() and id_file.read_text()):
        id_file.write_text(os.urandom(6).hex())
    for stale in home.glob("offline-run-*"):  # what an interrupted attempt left; the history is sent again
        shutil.rmtree(stale)
    settings = wandb.Settings(
        silent=True,
        console="off",
        init_timeout=TIMEOUT_SECONDS,
        finish_timeout=TIMEOUT_SECONDS,
        x_disable_stats=offline,  # the system monitor asks a cloud metadata address
        x_disable_machine_info=offline,
        x_save_requirements=False,
    )
    return wandb.init(
        project=tracking.project,
        entity=tracking.entity,
        dir=folder,
        id=id_file.read_text(),
        mode="offline" if offline else "online",
        resume=None if offline else "allow",
        reinit="create_new",
        settings=settings,
        **init,
    )
