"""pydantic's errors in the words of someone who edits a file."""

import re
from dataclasses import is_dataclass
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from faultd.errors import did_you_mean

UNKNOWN_KEY = ("extra_forbidden", "unexpected_keyword_argument")  # of a model, of a dataclass
_EXPECTED = {
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "dict_type": "keys with values",
    "float_parsing": "a number",
    "float_type": "a number",
    "int_from_float": "a whole number",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "list_type": "a list, as in [a, b]",
    "string_type": "text",
    "tuple_type": "a list, as in [a, b]",
}


def describe(error: ErrorDetails, model: type[BaseModel]) -> str:
    """What is wrong, and the fix where there is a likely one. Text is never quoted back whole."""
    kind, given, last = error["type"], error["input"], error["loc"][-1] if error["loc"] else ""
    if kind in UNKNOWN_KEY:
        valid = keys_at(model, error["loc"][:-1])
        fix = did_you_mean(str(last), valid) or f"; the keys here are {', '.join(valid)}"
        return f"unknown key {str(last)[:80]!r}{fix}"
    if kind == "missing":
        return f"needs the key {last!r}" if isinstance(last, str) else "has too few items"
    if kind in ("model_type", "dataclass_type"):
        keys = ", ".join(keys_at(model, error["loc"]))
        return f"should be keys with values, not {_sort_of(given)}; the keys here are {keys}"
    if kind == "finite_number":
        return "should be a finite number"
    if kind in _EXPECTED:
        return f"should be {_EXPECTED[kind]}, not {_sort_of(given)}"
    if kind == "string_too_short":
        return "should not be empty"
    message = re.sub(r"^(Value error,|Input|String|List|Tuple|Dictionary) ", "", error["msg"])
    message = message.replace(" after validation", "")
    if kind in ("literal_error", "enum"):
        message += did_you_mean(str(given), re.findall("'([^']*)'", message))
    return message


def _sort_of(value: Any) -> str:
    """Not the value itself, which in a settings file may be a secret on the wrong line."""
    if isinstance(value, dict):
        return "keys with values"
    if isinstance(value, list):
        return "a list"
    if isinstance(value, str):
        return "text with a comma" if re.fullmatch(r"[\d.]+,[\d.]+", value) else "text"
    return "empty" if value is None else str(value).lower()[:40]


def keys_at(model: type[BaseModel], location: tuple[str | int, ...]) -> list[str]:
    """The keys that the schema has for the mapping at `location`; none if they are free."""
    fields = _fields(model)
    for step in location:
        if step in fields:
            fields = _fields(fields[str(step)])
    return list(fields)


def _fields(annotation: Any) -> dict[str, Any]:
    """The keys, with their types, of the models that an annotation such as `list[Node]` names."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields.items()
        return {field.alias or name: field.annotation for name, field in fields}
    if get_origin(annotation) is Annotated:  # whose validators are dataclasses too
        return _fields(get_args(annotation)[0])
    if is_dataclass(annotation):
        return get_type_hints(annotation)
    return {key: kind for part in get_args(annotation) for key, kind in _fields(part).items()}
