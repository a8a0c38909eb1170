"""The nats needed to name things (Rissanen 1978)."""

import math


def log_choose(total: int, size: int) -> float:
    """To name `size` lines among `total`."""
    return math.lgamma(total + 1) - math.lgamma(size + 1) - math.lgamma(max(total - size, 0) + 1)
