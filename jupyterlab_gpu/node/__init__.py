"""What runs inside the job. Python 3.6 and the standard library; never imports the client."""
