"""The papers' experiments. Each gives our table beside the published one."""
