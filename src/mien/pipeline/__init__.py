"""One decode feeds both halves; their measurements become the tables of a result."""
