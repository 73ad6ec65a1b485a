"""The run folder: its record, its model, and the migration of old formats."""
