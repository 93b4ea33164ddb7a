"""Sites, profiles and environments: from presets, the config file and flags to one request."""
