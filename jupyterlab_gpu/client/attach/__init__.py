"""A ready session on this computer: its address, its tunnel, and keeping that tunnel open."""
