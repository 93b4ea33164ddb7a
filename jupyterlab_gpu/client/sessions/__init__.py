"""Sessions that exist: finding, waiting for, following and stopping one, and why it ended."""
