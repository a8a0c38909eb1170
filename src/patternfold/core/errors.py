"""What the library raises and warns, and the checks on plain options."""

import math
import os
from collections.abc import Collection
from numbers import Integral, Real


class InputError(ValueError):
    """Bad data or options. The message is one line that names the cause."""


class IncompleteWarning(UserWarning):
    """A search stopped early, so its result may lack clusters."""


def describe_os_error(error: OSError) -> str:
    return f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else str(error)


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}; got {value!r}")


def check_integer(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more; got {value!r}")
    return int(value)


def check_number(name: str, value: object, least: float = 0, most: float = math.inf) -> float:
    if isinstance(value, Real) and math.isfinite(value) and least <= float(value) <= most:
        # Through text, so that float32(0.1) means 0.1.
        return float(str(value)) if hasattr(value, "dtype") else float(value)
    allowed = f"{least:g} or more" if most == math.inf else f"from {least:g} to {most:g}"
    raise InputError(f"{name} must be a finite number, {allowed}; got {value!r}")
