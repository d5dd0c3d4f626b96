"""The types of a check's values, as people write them."""

from decimal import Decimal, InvalidOperation
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator

from gate.model.pointer import checked
from gate.model.text import as_typed, normalised
from gate.model.values import Json
from gate.parsing.keys import Data, Text


def _compiles(pattern: str) -> str:
    import regex

    if "\b" in pattern:
        raise ValueError(
            "holds a backspace, which is what \\b means in double quotes; write \\\\b, or use single quotes"
        )
    pattern = pattern.rstrip("\n")  # a YAML block ends in one
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    return pattern


def _not_blank(text: str) -> str:
    if not as_typed(text).strip():
        raise ValueError("is blank, so it would check nothing")
    return text


def _numeric(text: str) -> str:
    text = normalised(text).replace("−", "-")
    try:
        if Decimal(text).is_finite() and abs(Decimal(text).adjusted()) < 400:
            return text.strip()
    except InvalidOperation:
        pass
    raise ValueError(f"{text!r} is not a plain number; write it like 1234.5, with no unit or thousands separator")


def _tolerance(text: str) -> str:
    amount, percent, _ = normalised(text).partition("%") if text.strip().endswith("%") else (text, "", "")
    if Decimal(amount := _numeric(amount)) < 0:
        raise ValueError("cannot be negative")
    return amount + percent


def _true(value: Json) -> Json:
    return True if str(value).strip().lower() in ("true", "yes") else value


def _number_or_pointer(total: str) -> str:
    return checked(total) if total.startswith("/") else _numeric(total)


def _mapping(arguments: Json) -> Json:
    if arguments is not None and not isinstance(arguments, dict):
        raise ValueError("should be a mapping, such as {city: Paris}")
    return arguments


Words = Annotated[Text, AfterValidator(_not_blank)]
Pattern = Annotated[Words, AfterValidator(_compiles)]
Numeral = Annotated[str, BeforeValidator(str), AfterValidator(_numeric)]
Yes = Annotated[Literal[True], BeforeValidator(_true)]
Tolerance = Annotated[str, BeforeValidator(str), AfterValidator(_tolerance)]
NumeralOrPointer = Annotated[str, BeforeValidator(str), AfterValidator(_number_or_pointer)]
Arguments = Annotated[Data, AfterValidator(_mapping)]
