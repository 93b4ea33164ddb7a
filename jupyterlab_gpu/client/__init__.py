"""What runs on the user's computer. None of it is a public Python interface."""
