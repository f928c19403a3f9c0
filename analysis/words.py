"""Numbers and lists as a reader expects them in a sentence."""

import math
from collections.abc import Iterable

THRESHOLDS = (0.05, 0.95)  # at which the report decides on a p-value or a probability


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def people(number: int) -> str:
    return count(number, "participant")


def listed(items: Iterable[str], most: int = 8) -> str:
    items = list(items)
    if len(items) > most:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def either(items: Iterable[str]) -> str:
    *others, last = items
    return " or ".join(filter(None, [", ".join(others), last]))


def sentences(*parts: str | None) -> str:
    """One paragraph from those parts that say something."""
    return " ".join(filter(None, parts))


def p_value(p: float) -> str:
    number = p_number(p)
    return f"p {number}" if number[0] in "<>" else f"p = {number}"


def p_number(p: float) -> str:
    """Two digits, or as many as show on which side of a threshold it lies."""
    if not 0.001 <= p <= 0.99:
        return "< 0.001" if p < 0.001 else "> 0.99"
    digits = 2
    while digits < 6 and float(f"{p:.{digits}g}") in THRESHOLDS and p not in THRESHOLDS:
        digits += 1
    return f"{p:#.{digits}g}"


def probability(p: float) -> str:
    """Never rounded to certainty."""
    return "above 0.99" if p > 0.99 else "below 0.01" if p < 0.01 else p_number(p)


def rounded(value: float) -> str:
    """Two decimals, more for a small number and none for a large one, with a true minus sign."""
    size = abs(float(f"{value:.3g}"))  # so that 9.999 has the decimals of 10
    if size >= 100 or size == 0:
        text = f"{value:z,.0f}"
    elif size >= 10:
        text = f"{value:.1f}"
    elif size >= 0.1:
        text = f"{value:.2f}"
    elif 1e-7 < size < 1e-4:  # the next format would give these an exponent
        text = f"{value:.{1 - math.floor(math.log10(size))}f}"
    else:
        text = f"{value:#.2g}"
    return text.replace("-", "−")


def exact(value: float) -> str:
    """A setting, which needs no rounding."""
    return f"{value:,.10f}".rstrip("0").removesuffix(".").replace("-", "−")


def format_setting(value: float) -> str:
    """As it was written if that is short, as 0.125 is. A computed setting, such as √10, is rounded."""
    return exact(value) if value % 1 == 0 or float(f"{value:.3g}") == value else rounded(value)


def format_percent(share: float) -> str:
    """A share that is a setting, and so needs no rounding."""
    return f"{exact(100 * share)}%"


def correlation(rho: float) -> str:
    return f"ρ = {two_decimals(rho)}"


def two_decimals(value: float) -> str:
    return f"{value:z.2f}".replace("-", "−")


def format_one_decimal(value: float) -> str:
    """For percentages, log-likelihoods and information criteria."""
    return f"{value:z,.1f}".replace("-", "−")


def spelled(name: str) -> str:
    """A name from code or from a table's header, as words."""
    return name.replace("_", " ")


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this leaves the other letters as they are."""
    return text[:1].upper() + text[1:]
