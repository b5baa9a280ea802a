"""Grade a maths answer: extract it, parse it, compare it. No I/O and no clock."""
