"""The check that a number in a chapter's prose is the one that its code computes."""


def quote(value: object, spec: str) -> str:
    """Write a value as the prose shows it: with a true minus sign, and never as -0.00.

    >>> quote(-0.251, ".2f"), quote(-0.001, ".2f"), quote(31022, ",")
    ('−0.25', '0.00', '31,022')
    """
    text = format(value, spec)
    if text.startswith("-"):
        return "−" + text[1:] if text.strip("-0.%") else text[1:]
    return text


def check_quote(value: float, spec: str, text: str, within: float | None = None) -> None:
    """Require that `value` reads as `text` or, if it was sampled, lies `within` reach of it."""
    if within is None:
        agrees = quote(value, spec) == text
    else:
        quoted = float(text.replace("−", "-").replace(",", "").removesuffix("%"))
        agrees = abs(value - (quoted / 100 if text.endswith("%") else quoted)) <= within
    if not agrees:
        raise AssertionError(f"The prose says {text}, but the code gives {quote(value, spec)}.")
