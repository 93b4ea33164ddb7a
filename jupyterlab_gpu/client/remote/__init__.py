"""One login to a site: keeping it connected, and the calls that are made over it."""
