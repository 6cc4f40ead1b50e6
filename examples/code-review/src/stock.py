def can_ship(in_stock: int, ordered: int) -> bool:
    """Whether the stock covers the order."""
    return in_stock > ordered
