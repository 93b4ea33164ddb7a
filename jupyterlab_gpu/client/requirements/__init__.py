"""Reads a project's requirements into a recipe: what pip is given to build its environment."""
