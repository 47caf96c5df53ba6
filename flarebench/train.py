"""Train one run or a sweep: python -m flarebench.train -m channel=94,211 model=densenet121"""

import os
import sys

import hydra
from hydra.errors import HydraException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from data_prep.plumbing.errors import InputError, short_errors
from flarebench.config.arguments import for_hydra
from flarebench.models.settings import CONF


@hydra.main(str(CONF), "train", version_base="1.3")
def task(config: DictConfig) -> None:
    """Our launchers run the jobs themselves, so only another would call this."""
    from flarebench.config.sweep import foreign_launcher

    raise foreign_launcher()


@short_errors()
def main() -> None:
    sys.argv[1:] = for_hydra(sys.argv[1:])
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that errors come here
    try:
        task()
    except (HydraException, OmegaConfBaseException) as error:
        causes = [str(each).partition("Config search path")[0] for each in (error, error.__cause__) if each]
        cause = ": ".join(text.partition("    full_key")[0].strip() for text in causes if text)
        raise InputError(f"{cause}\nSee --help for the keys and presets.") from None


if __name__ == "__main__":
    main()
