"""A section of the report for each kind of result."""

from typing import Any

from patternfold.core.errors import InputError
from patternfold.report.model import Card, Section
from patternfold.results.base import Displayed, Result, result_of
from patternfold.results.registry import KINDS, resolve


def section_of(result: Any, most: int) -> Section:
    result = result_of(result)
    if not isinstance(result, Result):
        raise InputError(f"a report needs the whole result of a search; got {type(result).__name__}")
    return resolve(KINDS[result.kind].view).section(result, most)


def card_of(item: Displayed) -> Card | None:
    """None unless it is a single item of a result."""
    return None if isinstance(item, Result) else resolve(KINDS[item.kind].view).card(item)
