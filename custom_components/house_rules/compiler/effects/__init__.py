"""What each action does to entities."""
