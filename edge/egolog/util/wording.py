"""Format counts and durations for messages."""


def counted(count: int, noun: str) -> str:
    """Return a phrase such as "1 file" or "3 files"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def spoken_duration(seconds: float) -> str:
    """Return a phrase such as "45 s", "12 min" or "2 h 5 min"."""
    if seconds < 59.5:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    parts = [f"{hours} h"] * bool(hours) + [f"{minutes} min"] * bool(minutes)
    return " ".join(parts)
