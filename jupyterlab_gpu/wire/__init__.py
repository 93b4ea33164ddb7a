"""What both ends of the tunnel share: the protocol, the copying of bytes, the choice of ports."""
