"""Train one run or a sweep: python -m flarebench.train -m channel=94,211 model=densenet121"""

import sys

import hydra
from omegaconf import DictConfig

from data_prep.plumbing.errors import short_errors
from flarebench.config.arguments import for_hydra
from flarebench.config.schema import CONF


@hydra.main(str(CONF), "train", version_base="1.3")
def task(config: DictConfig) -> None:
    """One job, as Slurm or another of Hydra's launchers runs it."""
    from flarebench.config.grid import task_values, to_job
    from flarebench.runs.attempt import train
    from flarebench.runs.job import Planner

    train(to_job(task_values(config), Planner()))


@short_errors()
def main() -> None:
    sys.argv[1:] = for_hydra(sys.argv[1:])
    task()


if __name__ == "__main__":
    main()
