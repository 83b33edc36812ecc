"""A request that the front turns down."""

from starlette.responses import JSONResponse


class Refusal(Exception):
    def __init__(self, status: int, message: str, *, retry_seconds: int = 0) -> None:
        super().__init__(message)
        self.status = status
        self.headers: dict[str, str] = {}
        if status == 401:
            self.headers["WWW-Authenticate"] = 'Bearer realm="lookfirst"'
        if retry_seconds:
            self.headers["Retry-After"] = str(retry_seconds)

    def response(self) -> JSONResponse:
        return JSONResponse({"error": str(self)}, self.status, self.headers)
