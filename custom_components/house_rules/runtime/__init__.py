"""Everything that runs inside Home Assistant, behind the entities and actions."""
