"""Everything that makes the files in `noc/weights`. Serving code imports none of it."""
