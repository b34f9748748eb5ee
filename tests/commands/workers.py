"""Work for the pool's tests, in a module that is quick for a new process to import."""

import logging
import os
import time
from contextlib import suppress

from egolog.batch.pool import in_order
from egolog.errors import EgologError


def work(task):
    if task == "crash":
        os._exit(1)
    time.sleep({"slow": 0.3, "hang": 600}.get(task, 0))
    if task != "first":
        logging.getLogger("egolog").warning(task)
    yield task
    if task == "bad":
        raise EgologError("it was bad")


def hang():
    with suppress(KeyboardInterrupt), in_order(work, ["first", "hang", "hang"], 2) as results:
        for result in results:
            print(*result, flush=True)
