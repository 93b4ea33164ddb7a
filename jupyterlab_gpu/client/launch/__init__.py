"""From a request to a submitted job, and what a command owes that job if it is cut short."""
