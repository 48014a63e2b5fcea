"""The local web pages. They contain no logic: each request is one library call."""
