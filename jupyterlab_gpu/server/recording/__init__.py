"""Records what cells print, and serves it to pages that missed it. src/missed/ is the other end."""
