"""The rules file: its model, reader and writer."""
