"""A worker's whole life: it takes one job from its line, does it, and sends the outcome."""

import asyncio
import os
import signal
import socket

from oceancode import CannotRun, Json
from oceancode_batch import jobs
from oceancode_batch.git import GitError, names_a_repository
from oceancode_batch.lease import LAPSED, Lease
from oceancode_batch.line import Line
from oceancode_batch.sessions import Sessions


async def do_one_job(end: socket.socket) -> None:
    line = await Line.over(end)
    line.send({"alive": os.getpid()})
    if (job := await line.receive()) is None:
        return
    for name in list(filter(names_a_repository, os.environ)):
        del os.environ[name]  # It would lead the agent's git to the user's repository.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    lease = Lease(line, job["lease"])
    sessions = Sessions(job, lease)
    work = asyncio.create_task(_outcome(job, sessions))
    lease.on_stop = lambda: sessions.interrupt() or work.cancel()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, lease.stop, LAPSED)
    listening = asyncio.create_task(lease.listen())
    await asyncio.wait([work])
    outcome = {} if work.cancelled() else work.result()
    if work.cancelled() or sessions.was_cut_off:
        outcome = {"stopped": lease.stopped, "patch": outcome.get("patch")}
    line.send({"outcome": outcome, **sessions.bill})
    await line.finish()
    listening.cancel()


async def _outcome(job: Json, sessions: Sessions) -> Json:
    try:
        return await jobs.KINDS[job["kind"]](job, sessions)
    except CannotRun as refusal:
        return {"fault": str(refusal), "reason": "cannot-run"}
    except GitError as error:
        return {"fault": f"git failed: {error}", "reason": "failed"}
    except Exception as error:
        return {"fault": f"{type(error).__name__}: {error}", "reason": "failed"}
