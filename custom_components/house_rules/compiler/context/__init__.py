"""What translating any automation needs: targets, variables, scenes and policies."""
