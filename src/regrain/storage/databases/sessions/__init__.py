"""Write sessions: the types and statements of each database engine."""
