"""Phrases that checks and reports share."""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def cut_off(messages: int) -> str:
    return f"{count(messages, 'message')} {'is' if messages == 1 else 'are'} cut off"


def spending(tokens: float, cost: float = 0) -> str:
    parts = [f"{tokens:,.0f} tokens"] if tokens else []
    if cost:
        parts.append(f"${cost:,.2f}" if cost >= 0.1 else f"${cost:.2g}")
    return " and ".join(parts)


def shortened(text: str, length: int = 120) -> str:
    """On one line, and no longer than `length`."""
    text = " ".join(text[: 8 * length].split())
    return text if len(text) <= length else text[: length - 3] + "..."
