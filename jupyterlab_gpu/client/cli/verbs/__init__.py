"""A module for each verb. It parses its arguments, calls the rest of the client, and prints."""
