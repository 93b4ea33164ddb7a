"""What this computer remembers between commands. The sessions themselves are on the clusters."""
