"""What a policy remembers of the past, to answer its formulas over time."""
