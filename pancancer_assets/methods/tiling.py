"""Work on a large array a piece at a time."""


def tiles(count: int, size: int) -> list[slice]:
    """Consecutive slices that cover `count` items, each of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
