"""Why a request got no verdict. Each wire format words it in its own way."""


class Refusal(Exception):
    def __init__(self, status: int, code: str, detail: str, index: int | None = None) -> None:
        """`code` is stable, `detail` never quotes a post, and `index` is that of the text at fault."""
        super().__init__(detail)
        self.status = status
        self.code = code
        self.detail = detail
        self.index = index
