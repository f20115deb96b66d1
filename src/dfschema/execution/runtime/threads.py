"""The threads of one run, and how they stop together."""

import atexit
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from queue import Empty, SimpleQueue
from time import perf_counter
from typing import Generic, TypeVar
from weakref import WeakSet

from dfschema.errors import ExecutionError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_MOST_READERS = 64
"""A gather runs so many streams at once, if they are held up by those that it has not begun."""
_PATIENCE_SECONDS = 0.5
"""After Ctrl-C, a thread in a longer kernel is left to end by itself."""


def refuse_fork(process: int) -> None:
    if process != os.getpid():
        raise ExecutionError("a query that began before a fork cannot go on in the child process")


def _interruptibly(queue: "SimpleQueue[_Item]") -> _Item:
    """A signal that comes just before a wait, or to another thread, does not end the wait."""
    while True:
        with suppress(Empty):
            return queue.get(timeout=_PATIENCE_SECONDS / 5)


class Stopped(BaseException):
    """Unwinds a thread whose run has failed or ended."""


class _Clock(threading.local):
    waited = 0.0


class _Waiters(threading.Condition):
    count = 0


class ThreadGroup:
    """Starts threads, and ends them all at the first failure.

    One lock guards all that its threads share, and is never held while rows are worked on.
    """

    def __init__(self, width: int, is_cancelled: Callable[[], bool] = bool) -> None:
        self._is_cancelled = is_cancelled
        self._process = os.getpid()
        self.width = width
        """How many threads work on the inputs of one gather."""
        self.lock = threading.RLock()
        self.error: BaseException | None = None
        self.stopped = False
        self.clock = _Clock()
        self.held_up = 0
        """How many threads wait for room in an exchange."""
        self.wants_readers = False
        """Whether gathers should begin the streams that they have not."""
        self._stalls = 0
        self._alive = self._asleep = 0
        self._sleepers: dict[Hashable, _Waiters] = {}
        self._threads: list[threading.Thread] = []
        self._requests: SimpleQueue[bool] = SimpleQueue()

    def check(self) -> None:
        if self._is_cancelled():
            self.fail(None)
        if self.stopped:
            raise Stopped

    def wait(self, topic: Hashable) -> None:
        """Sleeps until `topic` changes. The caller holds `lock`, as that of `notify` does."""
        self.check()
        if topic not in self._sleepers:
            self._sleepers[topic] = _Waiters(self.lock)
        sleepers = self._sleepers[topic]
        sleepers.count += 1
        self._asleep += 1
        if not self._ends_a_stall():
            began = perf_counter()
            sleepers.wait()
            self.clock.waited += perf_counter() - began
        self.check()

    def notify(self, topic: Hashable) -> None:
        if sleepers := self._sleepers.pop(topic, None):
            self._asleep -= sleepers.count
            sleepers.notify_all()

    def _notify_all(self) -> None:
        for topic in list(self._sleepers):
            self.notify(topic)

    def wait_for_room(
        self, topic: Hashable, can_go_on: Callable[[], bool], wants_readers: bool
    ) -> None:
        """Sleeps until `can_go_on`, or until every thread sleeps, so that no room can come."""
        stalls = self._stalls
        self.held_up += 1
        self.wants_readers |= wants_readers
        self._notify_all()
        try:
            while stalls == self._stalls and not can_go_on():
                self.wait(topic)
        finally:
            self.held_up -= 1
            self.wants_readers &= self.held_up > 0

    def _ends_a_stall(self) -> bool:
        if not self.held_up or self._asleep < self._alive:
            return False
        self._stalls += 1
        self._notify_all()
        return True

    def fail(self, error: BaseException | None) -> None:
        with self.lock:
            if not self.stopped:
                self.error, self.stopped = error, True
            self._notify_all()

    def start(self, work: Callable[[], None]) -> bool:
        """Whether the system had a thread to give."""
        with self.lock:
            self.check()
            return self._spawn(work)

    def _spawn(self, work: Callable[[], None]) -> bool:
        def guarded() -> None:
            try:
                work()
            except BaseException as error:
                self.fail(error)
            with self.lock:
                self._alive -= 1
                self._ends_a_stall()

        # A daemon, or a result that is never read to its end would keep the process from exiting.
        thread = threading.Thread(target=guarded, name="dfschema", daemon=True)
        self._alive += 1
        try:
            thread.start()
        except RuntimeError:
            self._alive -= 1
            return False
        self._threads.append(thread)
        return True

    def supervise(self, items: Iterator[_Item]) -> Iterator[_Item]:
        """`items`, or the first error of any thread. However it ends, no thread is left working.

        They are computed on a thread of the group. The caller's only waits on a queue, because
        Ctrl-C can strike it between taking a lock and the code that would release it.
        """
        replies: SimpleQueue[list[_Item]] = SimpleQueue()

        def serve() -> None:
            try:
                while self._requests.get():
                    replies.put(list(islice(items, 1)))
            except BaseException as error:
                self.fail(error)
            replies.put([])

        patience = None
        try:
            _WORKING.add(self)
            if not self._spawn(serve):
                raise ExecutionError(
                    "cannot start a thread to run the query: "
                    "the process is at its limit of threads or of memory"
                )
            while True:
                self._requests.put(True)
                if not (reply := _interruptibly(replies)):
                    break
                yield reply.pop()
                refuse_fork(self._process)
            if self.error is not None:
                raise self.error
        except KeyboardInterrupt:
            patience = _PATIENCE_SECONDS
            raise
        finally:
            self.close(patience)

    def close(self, patience: float | None = None) -> None:
        """Stops the threads, and waits so many seconds for them to return from their kernels."""
        if self._process != os.getpid():  # They are the parent's, and so may the lock be.
            return
        self.fail(None)
        self._requests.put(False)
        if threading.current_thread() not in self._threads:
            for thread in self._threads:
                thread.join(patience and patience / len(self._threads))

    @property
    def have_ended(self) -> bool:
        return self._process == os.getpid() and not self._alive

    def map(
        self, work: Callable[[_Item], _Result], items: Sequence[_Item], helpers: int
    ) -> list[_Result]:
        """What `work` gives for each item, on this thread and up to `helpers` more.

        Raises the error of the first item that has one, whatever the timing of the threads.
        """
        results: dict[int, _Result] = {}
        errors: dict[int, BaseException] = {}
        pending, ended = deque(enumerate(items)), threading.Semaphore(0)

        def work_through() -> None:
            with suppress(IndexError):
                while not errors:
                    number, item = pending.popleft()
                    try:
                        self.check()
                        results[number] = work(item)
                    except BaseException as error:
                        errors[number] = error
            ended.release()

        started = sum(self.start(work_through) for _ in range(min(helpers, len(items) - 1)))
        work_through()
        for _ in range(started + 1):
            ended.acquire()
        if errors:
            raise errors[min(errors)]
        return [results[number] for number in range(len(items))]

    def gather(
        self,
        streams: Sequence[Iterator[_Item]],
        ahead: float,
        may_mix: bool = False,
        weigh: Callable[[_Item], float] = lambda _: 1,
    ) -> Generator[_Item]:
        """The items of all `streams`, in order, computed in parallel up to a weight of `ahead`.

        With `may_mix`, those of later streams come early while an exchange is full.
        It makes do with the threads that it can start. With none, its reader does the work.
        """
        gather = _Gather(self, streams, ahead, may_mix, weigh)
        try:
            started = 0
            while started < min(self.width, len(streams)) and self.start(gather.produce):
                started += 1
            yield from gather.consume() if started else chain.from_iterable(streams)
        finally:
            with self.lock:
                gather.abandoned = True
                self.notify(gather)


class _Gather(Generic[_Item]):
    def __init__(
        self,
        group: ThreadGroup,
        streams: Sequence[Iterator[_Item]],
        ahead: float,
        may_mix: bool,
        weigh: Callable[[_Item], float],
    ) -> None:
        self._group = group
        self._weigh = weigh
        self._may_mix = may_mix
        self._may_widen = len(streams) <= _MOST_READERS
        self._unstarted = deque(enumerate(streams))
        self._queues: list[deque[tuple[_Item, float]]] = [deque() for _ in streams]
        self._finished = [False] * len(streams)
        self._room = ahead
        self._reading = 0
        self.abandoned = False

    def produce(self) -> None:
        group = self._group
        while True:
            with group.lock:
                if self.abandoned or not self._unstarted:
                    return
                number, stream = self._unstarted.popleft()
            queue = self._queues[number]
            for item in stream:
                weight = self._weigh(item)
                with group.lock:
                    queue.append((item, weight))
                    self._room -= weight
                    group.notify(self)
                    # The stream being read must go on, even if later ones took all the room.
                    while self._room <= 0 and (queue or number > self._reading):
                        if self.abandoned:
                            return
                        group.wait(self)
                    if self.abandoned:
                        return
            with group.lock:
                self._finished[number] = True
                group.notify(self)

    def consume(self) -> Iterator[_Item]:
        group = self._group
        for number in range(len(self._queues)):
            while True:
                with group.lock:
                    self._reading = number
                    group.notify(self)
                    while not (queue := self._readable()) and not self._finished[number]:
                        self._widen()
                        group.wait(self)
                    group.check()
                    if not queue:
                        break
                    item, weight = queue.popleft()
                    self._room += weight
                    group.notify(self)
                yield item

    def _readable(self) -> deque[tuple[_Item, float]] | None:
        mixes = self._may_mix and self._group.held_up
        return self._queues[self._reading] or (
            next(filter(None, self._queues), None) if mixes else None
        )

    def _widen(self) -> None:
        """An exchange may be full of rows for the streams that no thread has begun."""
        if self._may_widen and self._group.wants_readers:
            self._may_widen = False
            for _ in range(len(self._unstarted)):
                self._group.start(self.produce)


_WORKING: WeakSet[ThreadGroup] = WeakSet()


@atexit.register
def _close_all() -> None:
    """A daemon thread that is still inside pyarrow when the interpreter ends can crash it."""
    for group in list(_WORKING):
        group.close()
