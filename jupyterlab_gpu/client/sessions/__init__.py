"""A session from request to end. The cluster owns it; this computer only visits."""
