"""Push and pull: decides which of a project's files go where. docs/files.md has the rules."""
