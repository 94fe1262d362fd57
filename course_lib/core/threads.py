"""Keep linear algebra on one thread, where more would only get in each other's way."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

_thread_pools = cache(ThreadpoolController)  # finding them is slow, so each process does it once


def one_thread() -> AbstractContextManager[object]:
    return _thread_pools().limit(limits=1)
