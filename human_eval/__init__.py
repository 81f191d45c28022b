"""Human studies of captions: collect judgements from raters and turn them into tables. Loads no torch."""
