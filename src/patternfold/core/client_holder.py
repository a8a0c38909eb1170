"""What an estimator needs in order to take a Dask client."""

from typing import Any, Self


class ClientHolder:
    """A client is a connection: clones share it, and pickles leave it behind."""

    client: Any

    def __sklearn_clone__(self) -> Self:
        estimator: Any = super()
        if self.client is None:
            return estimator.__sklearn_clone__()
        return type(self)(**estimator.get_params(deep=False))

    def __getstate__(self) -> dict[str, Any]:
        state: Any = super().__getstate__()
        return state | {"client": None}
