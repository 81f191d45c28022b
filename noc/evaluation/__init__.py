"""Measures of caption quality. Serving code imports none of it."""
