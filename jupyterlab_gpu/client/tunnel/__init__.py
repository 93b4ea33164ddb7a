"""From a port on this computer to the gateway inside the job."""
