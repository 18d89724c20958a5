"""Saves the state often and reads the history, off the loop. No failing disk stops diagnosis."""

import asyncio
import contextlib
import sqlite3
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import structlog

from faultd.core.engine.saved import SavedState
from faultd.errors import InputError, OperationError
from faultd.service.clock import wait_at_most
from faultd.service.metrics.instruments import Instruments
from faultd.service.state.file import Answer, StateFile
from faultd.service.state.history import Unsaved
from faultd.service.state.schema import CorruptStateError
from faultd.transport.logs import LogLimiter

SAVE_EVERY_S = 2.0  # with the write itself, well within the 5 s that a crash may lose
_PATIENCE_S = 0.5  # the longest that a slow disk can hold back word of a fault
_FAILURES = (sqlite3.Error, OSError, CorruptStateError, InputError)

log = structlog.get_logger()


class StateKeeper:
    """Without a folder it keeps only the history, in memory. `problem` says why it has none."""

    def __init__(
        self, folder: Path | None, instruments: Instruments, problem: str | None = None
    ) -> None:
        self.is_on_disk = folder is not None
        self.problem = problem  # why the state is not being saved
        instruments.save_successful.set(problem is None)
        self.unsaved = Unsaved()
        self._file = StateFile(folder and folder / "state.db")
        # Always the same thread: malloc keeps a save's large buffers once for each thread.
        self._thread = ThreadPoolExecutor(1, "state")
        self._reading = asyncio.Lock()  # so that a save waits for one reader at most
        self._next_save = asyncio.Event()
        self._instruments, self._limiter = instruments, LogLimiter(300)
        self._wanted, self._faults_saved = asyncio.Event(), asyncio.Event()
        self._faults_saved.set()
        self._patience: asyncio.TimerHandle | None = None
        self._is_closing = False

    def load(self) -> SavedState | None:
        try:
            try:
                return self._file.load()
            except CorruptStateError as damage:
                self._set_aside(damage)
                return None
        except (sqlite3.Error, OSError) as problem:
            # It may be sound, so starting afresh would overwrite good state.
            raise OperationError(f"{self._file.path}: cannot be read: {problem}") from problem

    async def read(self, query: Callable[[sqlite3.Connection], Answer]) -> Answer:
        async with self._reading:
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._thread, self._read, query, self.unsaved.copy())

    def save_soon(self) -> None:
        self._wanted.set()

    async def save_now(self) -> str | None:
        """Returns once what is true now is saved, or else with the reason why it is not."""
        self._wanted.set()
        await self._next_save.wait()
        return self.problem

    def save_faults(self) -> None:
        """A fault has changed. Told before it is saved, it would get a new id after a crash."""
        if not self.is_on_disk:
            return
        if self._faults_saved.is_set():
            self._faults_saved.clear()
            self._patience = asyncio.get_running_loop().call_later(
                _PATIENCE_S, self._faults_saved.set
            )
        self._wanted.set()

    @property
    def may_tell_faults(self) -> bool:
        return self._faults_saved.is_set()

    async def wait_to_tell_faults(self) -> None:
        await self._faults_saved.wait()

    def close(self) -> None:
        """Has `run` save once more and return."""
        self._is_closing = True
        self._wanted.set()

    async def run(self, present_state: Callable[[], Awaitable[SavedState]]) -> None:
        loop, is_last = asyncio.get_running_loop(), False
        with contextlib.closing(self._file), self._thread:
            while not is_last:
                due_s, is_last = loop.time() + SAVE_EVERY_S, self._is_closing
                self._wanted.clear()
                this_save, self._next_save = self._next_save, asyncio.Event()
                state = await present_state() if self.is_on_disk else None
                unsaved = self.unsaved.copy()
                if await loop.run_in_executor(self._thread, self._save, state, unsaved):
                    self.unsaved.discard(unsaved)
                this_save.set()
                if self._patience and not self._wanted.is_set():
                    self._patience.cancel()
                    self._faults_saved.set()
                await wait_at_most(self._wanted, 0 if is_last else due_s - loop.time())
        self.problem = "it is stopping"
        self._next_save.set()

    def _read(self, query: Callable[[sqlite3.Connection], Answer], unsaved: Unsaved) -> Answer:
        try:
            return self._file.read(query, unsaved)
        except _FAILURES as problem:
            self._limiter.warning("cannot read the history", problem=str(problem))
            with contextlib.closing(StateFile(None)) as empty:
                return empty.read(query, unsaved)

    def _save(self, state: SavedState | None, unsaved: Unsaved) -> bool:
        if state is None:
            self._file.save(None, unsaved)
            return True
        try:
            with self._instruments.save_seconds.time():
                try:
                    self._file.save(state, unsaved)
                except CorruptStateError as damage:
                    self._set_aside(damage)
                    self._file.save(state, unsaved)
        except _FAILURES as problem:
            self._limiter.warning(
                "cannot save the state", file=str(self._file.path), problem=str(problem)
            )
            self.problem = f"{self._file.path}: {problem}"
        else:
            if self.problem:
                log.info("saving the state again")
            self.problem = None
            self._instruments.saved_at.set_to_current_time()
        self._instruments.save_successful.set(self.problem is None)
        return self.problem is None

    def _set_aside(self, damage: CorruptStateError) -> None:
        aside = self._file.set_aside()
        self._instruments.states_set_aside.inc()
        log.error("set a corrupt state file aside", file=str(aside), problem=str(damage))
