"""The demo."""


def demo() -> None:
    """Train, annotate and score a small synthetic corpus on a local Ray."""
