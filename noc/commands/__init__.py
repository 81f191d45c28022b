"""The commands of `noc`. They parse and print; each imports what it needs, so that `--help` loads no torch."""
