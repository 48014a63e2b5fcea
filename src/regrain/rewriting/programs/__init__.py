"""The language of rewrites: steps that map text to text, and programs composed of them."""
