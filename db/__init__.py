"""The database of the human studies: models, engine set-up and migrations. Only `human_eval` imports it."""
