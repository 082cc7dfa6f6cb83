"""From the libraries' stream objects to CUDA's handles."""


def handle_of(stream: object) -> int:
    if hasattr(stream, "__cuda_stream__"):
        # The protocol is a method that gives (version, handle). Its first users made it a property.
        protocol = stream.__cuda_stream__
        return int((protocol() if callable(protocol) else protocol)[1])
    # PyTorch's and CuPy's releases from before the protocol, then a bare handle.
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if isinstance(handle, int) and not isinstance(handle, bool) and handle >= 0:
        return handle
    raise TypeError(
        f"{stream!r} is not a CUDA stream; give PyTorch's, CuPy's or RMM's, or a handle as an int"
    )
