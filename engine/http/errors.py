"""Why a request gave no usable reply."""

from feeds.errors import UserError


class HttpError(UserError):
    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code = code


class TooLarge(HttpError):
    def __init__(self, host: str, limit: int) -> None:
        super().__init__("too_large", f"The reply from {host} is over the limit of {limit:,} bytes.")
