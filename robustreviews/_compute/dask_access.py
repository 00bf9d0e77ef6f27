"""What it takes to reach a running scheduler, and why that failed."""

import asyncio
import os
import socket
import ssl
from pathlib import Path
from urllib.parse import urlsplit

from distributed import Security

from robustreviews._compute.cluster import root_cause
from robustreviews._config import config_path
from robustreviews._config.compute import ComputeSettings
from robustreviews._errors import UsageError, first_line

_PROBE_SECONDS = 1


def client_security(settings: ComputeSettings) -> Security | None:
    """The TLS files of the settings or, without them, those of Dask's own configuration."""
    if not settings.backend.startswith("tls://"):
        return None
    named = {
        "tls_ca_file": settings.tls_ca,
        "tls_client_cert": settings.tls_cert,
        "tls_client_key": settings.tls_key,
    }
    files = {k: config_path().parent / Path(v).expanduser() for k, v in named.items() if v}
    for file in files.values():
        if not file.is_file():
            raise UsageError(f"{file}: no such file (named in the TLS settings)")
    security = Security(require_encryption=True, **{k: str(file) for k, file in files.items()})
    try:
        context = security.get_connection_args("client")["ssl_context"]
    except OSError as error:
        names = ", ".join(map(str, files.values())) or "Dask's configuration"
        raise UsageError(f"{names}: not a usable set of TLS files ({error})") from None
    if context is None:
        raise UsageError(f"{settings.backend} needs compute.tls_ca, tls_cert and tls_key")
    return security


async def why_unreachable(address: str, error: BaseException) -> str:
    """Dask reports only its last, shortest attempt, so a plain connection finds the cause."""
    url = urlsplit(address)
    try:
        connecting = asyncio.open_connection(url.hostname, url.port)
        _, writer = await asyncio.wait_for(connecting, _PROBE_SECONDS)
    except TimeoutError:
        return "the connection timed out"
    except socket.gaierror:
        return f"the name {url.hostname} is not known"
    except OSError as refusal:
        return os.strerror(refusal.errno).lower() if refusal.errno else first_line(refusal)
    writer.close()
    cause = root_cause(error)
    if isinstance(cause, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({cause.verify_message}); check compute.tls_ca"
    advice = (
        "check the TLS files" if url.scheme == "tls" else "check the port, and whether it is tls://"
    )
    return f"something listens there but did not let the driver in; {advice}"
