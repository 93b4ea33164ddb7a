"""A module for each verb. They parse and print; sessions/ decides."""
