"""File formats. Each reads a file as a table, and copies it with only some cells changed."""
