"""Training on a Dask cluster, whose workers share the footage and the cache with this machine."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from egolog.errors import EgologError
from egolog.util.home import make_home_folder
from egolog_trainer.cache import code_digest
from egolog_trainer.workers import running_jobs_with

if TYPE_CHECKING:
    from distributed import Client

_CONNECT_S, _FIRST_WORKER_S = 10, 60


@contextmanager
def on_cluster(address: str | None, footage: Sequence[Path]) -> Iterator[None]:
    """Run the block's parallel jobs on the Dask scheduler at `address`, or locally if it is None.

    Every worker is first checked to have the same code, and to see the cache and `footage`.
    """
    if address is None:
        yield
        return
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ModuleNotFoundError:
        raise EgologError('--cluster needs the cluster extra: pip install ".[cluster]"') from None
    try:
        client = Client(address, timeout=_CONNECT_S)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise EgologError(f"{address}: no Dask scheduler answers there ({cause})") from None
    with client, tempfile.TemporaryDirectory(dir=make_home_folder("cache")) as token:
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_S)
            shared_paths = [Path(token), *footage]
            for worker, problem in client.run(
                _worker_problem, code_digest(), shared_paths, on_error="return"
            ).items():
                if problem:
                    raise EgologError(f"the worker at {worker} cannot help: {problem}")
            with running_jobs_with(partial(_submit, client)):
                yield
        except (TimeoutError, KilledWorker, CommClosedError, CancelledError) as error:
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise EgologError(
                f"{address}: {cause}; what is done is cached, so run this again"
            ) from None


def _submit(client: "Client", calls: Sequence[Callable[[], Any]]) -> Iterator[Any]:
    """Submit the calls to the cluster, and yield their results in order.

    joblib's Dask backend is avoided, because it runs jobs locally once the cluster is down to one
    core.
    """
    futures = [client.submit(_call, call, pure=False) for call in calls]
    return (future.result() for future in futures)


def _call(call: Callable[[], Any]) -> Any:
    threadpool_limits(1)  # whoever started the worker may not have
    return call()


def _worker_problem(code: str, paths: Sequence[Path]) -> str | None:
    """Return why the worker that runs this cannot take part, or None if it can."""
    if code != code_digest():
        return "it has another version of egolog or of its libraries"
    for missing in (path for path in paths if not path.exists()):
        return f"it does not see {missing}; share the footage and $EGOLOG_HOME at the same paths"
    return None
