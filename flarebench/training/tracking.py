"""W&B as a copy of a run's files. Nothing here may prompt, hang or fail a run."""

from __future__ import annotations

import logging
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from data_prep.plumbing.errors import choose

if TYPE_CHECKING:
    import pandas as pd

MODES = ("auto", "online", "offline", "disabled")
PROJECT = "flarebench"
TIMEOUT_SECONDS = 60
STEP = "trainer/global_step"
AGENT_VARIABLES = ("WANDB_SWEEP_ID", "WANDB_RUN_ID", "WANDB_SWEEP_PARAM_PATH")
log = logging.getLogger(__name__)


@dataclass
class Tracking:
    """What is left open here follows W&B's own environment variables and settings files."""

    mode: str = "auto"
    project: str | None = None
    entity: str | None = None
    checkpoint: bool = False  # whether best.ckpt goes along, as an artifact

    def __post_init__(self) -> None:
        self.mode = choose("wandb.mode", self.mode, MODES)


class WandbRun:
    """One W&B run, kept in `folder/wandb`. Without a connection it falls back to offline, then to nothing.

    The runs of a sweep share the file `unreachable`, so that only the first waits for a server that doesn't answer.
    """

    def __init__(
        self, tracking: Tracking, folder: Path, resumable: bool = True, unreachable: Path | None = None, **init: Any
    ) -> None:
        self.run: Any = None
        self.problem: str | None = None
        self._tracking, self._folder, self._init = tracking, folder, init
        self._id_file = folder / "wandb" / "id" if resumable else None
        mode = tracking.mode
        if mode == "auto":
            with self.forgiving():
                chosen = import_wandb().setup().settings.mode
                mode = {"online": "auto", "dryrun": "offline"}.get(chosen, chosen)
        if mode == "disabled":
            return
        if mode != "offline":
            with self.forgiving():
                self._start_online(mode == "online", unreachable)
        if self.run is None:
            with self.forgiving():
                self._start("offline")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self.run is None:
            return
        with self.forgiving():
            files = Path(self.run.dir).parent
            try:
                self.run.finish(exit_code=int(error is not None))
            except TimeoutError:
                files.rename(files.with_name(f"offline-{files.name}"))  # `wandb sync` goes by this name
                raise TimeoutError("an upload timed out; send the rest with `wandb sync`") from None

    @contextmanager
    def forgiving(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.problem = f"W&B: {error}"
            log.warning(self.problem)

    def log_rows(self, rows: list[dict[str, float]]) -> None:
        """Send the rows that this W&B run lacks, which after an offline restart is all of them."""
        if self.run is not None:
            with self.forgiving():
                for index in range(self.run.step, len(rows)):
                    self.run.log(rows[index], step=index, commit=True)

    def log_result(self, summary: Mapping[str, float], predictions: pd.DataFrame, checkpoint: Path) -> None:
        if self.run is None:
            return
        with self.forgiving():
            from flarebench.verification.skill import roc

            wandb = import_wandb()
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
            if self._tracking.checkpoint:
                self.run.log_artifact(checkpoint, name=f"model-{self.run.id}", type="model")

    def _start_online(self, required: bool, unreachable: Path | None) -> None:
        if not import_wandb().login(prompt=False, verify=False):
            if required:
                raise ConnectionError("not logged in, so the run is kept offline; run `wandb login`")
            return
        if unreachable and unreachable.exists():
            raise ConnectionError(unreachable.read_text(encoding="utf-8"))
        try:
            self._start("online")
        except Exception as error:
            if "deleted" in str(error) and self._id_file:  # W&B never takes back the id of a deleted run
                self._id_file.unlink()
                self._start("online")
                return
            message = f"{error} (kept offline; upload with `wandb sync`)"
            if unreachable:
                unreachable.write_text(message, encoding="utf-8")
            raise ConnectionError(message) from None

    def _start(self, mode: str) -> None:
        wandb, run_id, offline = import_wandb(), self._id(), mode == "offline"
        for stale in self._folder.glob(f"wandb/offline-run-*-{run_id}"):  # an interrupted attempt's; all is sent again
            shutil.rmtree(stale)
        settings = wandb.Settings(
            silent=True,
            console="off",
            init_timeout=TIMEOUT_SECONDS,
            finish_timeout=TIMEOUT_SECONDS,
            finish_timeout_raises=True,
            x_disable_stats=offline,  # the system monitor asks a cloud metadata address
            x_disable_machine_info=offline,
            x_save_requirements=False,
        )
        self.run = wandb.init(
            project=self._tracking.project or wandb.setup().settings.project or PROJECT,
            entity=self._tracking.entity,
            dir=self._folder,
            id=run_id,
            mode=mode,
            resume=None if offline else "allow",
            reinit="create_new",
            settings=settings,
            **self._init,
        )
        if self._init.get("job_type") == "train":
            for name in ("step/loss", "step/lr"):
                self.run.define_metric(name, step_metric=STEP, step_sync=False)
            self.run.define_metric("*", step_metric="epoch", step_sync=False)

    def _id(self) -> str:
        fresh = os.urandom(6).hex()
        if self._id_file is None:
            return fresh
        if not (self._id_file.exists() and self._id_file.read_text()):
            self._id_file.parent.mkdir(parents=True, exist_ok=True)
            self._id_file.write_text(fresh)
        return self._id_file.read_text()


def import_wandb() -> Any:
    """Late, because it is slow, and with error reporting off, which its service reads once as it starts."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    return wandb


def leave_agent_run() -> None:
    """A W&B sweep agent hands its command one run id, which several jobs would overwrite."""
    for name in AGENT_VARIABLES:
        os.environ.pop(name, None)
