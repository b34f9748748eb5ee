"""The one exception that stands for a user's mistake."""


class EgologError(Exception):
    """Bad input. The message is one line: where, the cause and, if there is one, the remedy."""
