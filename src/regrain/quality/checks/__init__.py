"""The parts of `check`: cells, constraints between rows, limits of a load, and drift."""
