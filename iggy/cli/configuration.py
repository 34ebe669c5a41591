"""Hydra's side of the command line: where the configs are, and its errors in plain words."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from iggy.errors import IggyError, first_line, missing_extra

_PACKAGE = Path(__file__).parents[1]
# Inside the package in a wheel, beside it in a checkout.
CONFIG_FOLDER = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"

_EXTRAS = {"joblib": "joblib", "submitit": "slurm", "optuna": "optuna"}


def compose(name: str, overrides: Sequence[str] = ()) -> DictConfig:
    with _plain_hydra_errors(), hydra.initialize_config_dir(str(CONFIG_FOLDER), version_base="1.3"):
        return hydra.compose(name, list(overrides))


def launch(name: str, job: Callable[[DictConfig], object]) -> None:
    """Run `job` under Hydra with the arguments in `sys.argv`."""
    for argument in sys.argv[1:]:
        if argument.startswith("resume=") and argument != "resume=null":
            from iggy.training.workspace import stored_config

            folder = argument.removeprefix("resume=")
            stored_config(Path(folder.strip("'\"")))  # Before Hydra makes a mistyped folder.
            sys.argv.append(f"hydra.run.dir={folder}")
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Or Hydra prints errors itself, and exits with 1.
    with _plain_hydra_errors():
        hydra.main(str(CONFIG_FOLDER), name, version_base="1.3")(job)()


def job_config(config: DictConfig) -> tuple[DictConfig, Path]:
    """The running job's config and folder. A resumed job keeps the config it started with."""
    folder = Path(HydraConfig.get().runtime.output_dir)
    if not config.resume:
        return config, folder
    from iggy.training.workspace import stored_config

    stored = stored_config(folder)
    config.resume = stored.resume
    only_resume = len(HydraConfig.get().overrides.task) == 1
    if not only_resume and OmegaConf.to_container(config, resolve=True) != stored:
        raise IggyError(f"{folder} was started with other options. Give resume= alone.")
    return stored, folder


@contextmanager
def _plain_hydra_errors() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise IggyError(_explain(error)) from error
    except ValueError as error:
        if "No trials are completed" not in str(error):
            raise
        raise IggyError("Every trial failed. Each one's error.txt says why.") from error


def _explain(error: Exception) -> str:
    message = first_line(error)
    if isinstance(error, MissingConfigException) and error.missing_cfg_file:
        group, _, option = error.missing_cfg_file.rpartition("/")
        for plugin, extra in _EXTRAS.items():
            if group.startswith("hydra/") and plugin in error.missing_cfg_file:
                return str(missing_extra(extra, option))
        if error.options:
            return f"Unknown option {group}={option}. Choose from: {', '.join(error.options)}."
    if isinstance(error, OverrideParseException) or "Ambiguous value" in message:
        return (
            f"{message}. Write options as key=value, quote a value that holds a comma, = or "
            "brackets (\"data.path='a,b.csv'\"), and add -m to sweep."
        )
    if unknown := re.match(r"Could not override '([^']+)'", message):
        return f"Unknown option {unknown[1]}. `iggy train --help` lists them."
    return f"{message}."
