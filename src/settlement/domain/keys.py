"""Natural keys as text."""


def key_of(*parts: str) -> str:
    """Join parts with slashes, so that different parts never give the same key."""
    key = "/".join(parts)
    if key.count("/") < len(parts) and "%" not in key:
        return key
    return "/".join(part.replace("%", "%25").replace("/", "%2F") for part in parts)
