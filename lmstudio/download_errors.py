"""Why a download failed, in words that say what to do. Texts and models share them."""

from __future__ import annotations

import errno

from lmstudio.errors import SEE_DOCTOR


def why_it_failed(error: BaseException, otherwise: str) -> str:
    """Sentences to follow a colon. `otherwise` is what the user can do with no network."""
    import ssl

    from huggingface_hub.utils import httpx  # type: ignore[attr-defined]

    chain = _with_causes(error)

    def any_is(*kinds: type[BaseException]) -> bool:
        return any(isinstance(one, kinds) for one in chain)

    system = [one for one in chain if isinstance(one, OSError) and one.errno]
    responses = (getattr(one, "response", None) for one in chain)
    status = next((response.status_code for response in responses if response is not None), None)
    if any_is(ssl.SSLCertVerificationError):
        return (
            "the server's certificate is not trusted. Check this computer's date, and sign in "
            "to the network if it asks for that. If it inspects traffic, have its certificate "
            "installed, or name that file in SSL_CERT_FILE. Then try again."
        )
    if status == 407 or any(isinstance(e, httpx.ProxyError) and "407" in str(e) for e in chain):
        return (
            "the network's proxy wants a name and password (407). Set HTTPS_PROXY to "
            "http://NAME:PASSWORD@HOST:PORT and start the program again, or use another network."
        )
    if any_is(httpx.ProxyError):
        return "the network's proxy refused to connect. Ask who runs it, or use another network."
    if status:
        return f"the server answered {status}. Try again later."
    if any(one.errno in (errno.ENOSPC, errno.EDQUOT) for one in system):
        return "the disk is full. Make room, such as with Help › Downloads, and try again."
    broken_off = httpx.RemoteProtocolError, httpx.ReadError, httpx.ReadTimeout, httpx.DecodingError
    # huggingface_hub has no class for a file that is shorter than the server said.
    if any_is(*broken_off) or str(error).startswith("Consistency check failed"):
        return "the transfer was cut off before its end. Check the connection, and try again."
    if system and not any_is(httpx.TransportError):
        return f"a file cannot be used ({(system[0].strerror or '').lower()}). {SEE_DOCTOR}"
    return f"the server cannot be reached. Check the network connection, or {otherwise}."


def _with_causes(error: BaseException | None) -> list[BaseException]:
    """Libraries wrap the error that tells, some of them twice."""
    chain: list[BaseException] = []
    while error and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain
