"""Image captioning. Importing this package loads no model and no torch."""
