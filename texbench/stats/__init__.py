"""How far an estimate can be trusted: intervals, comparisons, permutation tests and controls."""
