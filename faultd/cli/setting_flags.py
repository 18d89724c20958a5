"""Settings as flags and FAULTD_* variables: `state_dir` is --state-dir and FAULTD_STATE_DIR.

pydantic-settings 2.16 would replace only the few lines that read the variables. Its errors do not
say whether a flag, a variable or which line of the file was wrong, and most of this does that. By
default it also refuses a list with commas, and the FAULTD_VERSION that container images set.
"""

import argparse
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pydantic

from faultd.errors import InputError
from faultd.files import read_text
from faultd.formats.documents import Document, read_document
from faultd.formats.wording import describe

Model = TypeVar("Model", bound=pydantic.BaseModel)

_MAX_FILE_BYTES = 2**20
_METAVARS = {
    "topology": "FILE",
    "interval": "SECONDS",
    "file": "FILE",
    "dir": "DIR",
    "s": "SECONDS",
    "broker": "URL",
    "timezone": "ZONE",
    "notify": "URL",
    "listen": "HOST:PORT",
}
_REPEATABLE = ("notify",)
BROKER_FLAGS = (
    "prefix",
    "broker_username",
    "broker_password_file",
    "broker_ca_file",
    "broker_cert_file",
    "broker_key_file",
)


class Given(NamedTuple):
    value: Any
    place: str  # the flag or variable, for messages


def add_flags(
    parser: argparse.ArgumentParser, model: type[Model], names: Iterable[str] | None = None
) -> None:
    for name in model.model_fields if names is None else names:
        field, last_word = model.model_fields[name], name.rsplit("_", 1)[-1]
        summary = (field.description or "").replace("`", "").replace("%", "%%")
        if isinstance(usual := field.default, str | int | float | Path):
            summary += f" Default: {format(usual, 'g' if isinstance(usual, float) else '')}."
        metavar = _METAVARS.get(last_word, last_word.upper())
        flag, action = f"--{name.replace('_', '-')}", "append" if name in _REPEATABLE else "store"
        parser.add_argument(flag, action=action, metavar=metavar, help=summary)


def given_values(model: type[Model], arguments: argparse.Namespace) -> dict[str, Given]:
    """Flags beat variables. An empty variable is not set."""
    given = {}
    for name in model.model_fields.keys() - {"version"}:  # that belongs to a file
        if (value := getattr(arguments, name, None)) is not None:
            given[name] = Given(value, f"--{name.replace('_', '-')}")
        elif value := os.environ.get(variable := f"FAULTD_{name.upper()}"):
            given[name] = Given(value, variable)
    return given


def validated(model: type[Model], given: dict[str, Given], file: Document | None = None) -> Model:
    """What is given beats the file. An error names the flag, the variable or the line."""
    values = {name: each.value for name, each in given.items()}
    if file is not None and isinstance(file.data, dict):
        file.data.update(values)
    elif file is not None and file.data is None:
        file.data = values
    try:
        return model.model_validate(values if file is None else file.data)
    except pydantic.ValidationError as problem:
        errors = problem.errors()
    culprit = next((error for error in errors if error["loc"] and error["loc"][0] in given), None)
    if file is not None and culprit is None:
        return file.validate(model)
    error = culprit or errors[0]
    places = [given[step].place if step in given else str(step) for step in error["loc"][:1]]
    raise InputError(": ".join([*places, *map(str, error["loc"][1:]), describe(error, model)]))


def settings_from(model: type[Model], arguments: argparse.Namespace) -> Model:
    """Where the command has --config, its file lies under the flags and variables."""
    given = given_values(model, arguments)
    path = "config" in arguments and (arguments.config or os.environ.get("FAULTD_CONFIG"))
    if not path:
        return validated(model, given)
    settings = validated(model, given, read_document(read_text(path, _MAX_FILE_BYTES), path))
    in_file = settings.model_fields_set - given.keys()
    anchored = {name: _anchored(getattr(settings, name), Path(path).parent) for name in in_file}
    return settings.model_copy(update=anchored)


def _anchored(value: Any, folder: Path) -> Any:
    """A relative path in a file starts at that file."""
    if isinstance(value, dict):
        return {key: _anchored(inner, folder) for key, inner in value.items()}
    return folder / value if isinstance(value, Path) else value
