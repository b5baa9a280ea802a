"""Grade a maths answer by extracting, parsing and comparing it, with no I/O and no clock."""
