"""Database connections, tables and writers."""
