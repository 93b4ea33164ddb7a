"""Makes a session's two secrets: Jupyter's token, and the key that both ends of the tunnel hold."""

import datetime
import secrets


def new_token() -> str:
    return secrets.token_hex(24)


def new_key() -> str:
    """A private key and its self-signed certificate, as one PEM text."""
    # Slow to import, and not needed to reattach.
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "gpunb session")])
    certificate = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        # The key dies with its session. Dates could only fail on a machine with a wrong clock.
        not_valid_before=datetime.datetime(1970, 1, 2),
        not_valid_after=datetime.datetime(9999, 12, 31),
    ).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return (private + certificate.public_bytes(pem)).decode()
