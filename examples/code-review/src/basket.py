def discounted(total: float, percent: float) -> float:
    """The total after a discount of `percent`, from 0 to 100."""
    return total - total * percent
