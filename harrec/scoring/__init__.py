"""How well answers match labels."""
