"""The addresses that devices call. A token writes its own data, and reads nobody's."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

import msgspec
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from egolog.errors import EgologError
from egolog.log.database import Database, LogError
from egolog.schema import sync
from egolog_hub.store import deployments, devices, events, intake, uploads, wearers
from egolog_hub.store.database import Writer, reading

_MOST_JOIN_BYTES = 10_000
_BODY_S = 120.0
_STATUSES: dict[type[Exception], int] = {
    devices.UnknownCallerError: 401,
    uploads.NoRoomError: 507,
    LogError: 503,
    OSError: 503,
    EgologError: 400,
    msgspec.DecodeError: 400,
    UnicodeError: 400,
    RecursionError: 400,
}


def _hello(database: Database, log: str, device: str, hello: sync.Hello) -> sync.Welcome:
    return sync.Welcome(
        name=device,
        known_receipt=intake.first_known_receipt(database, hello.receipts),
        hold_s=devices.hold_of(database, device),
        handover=wearers.waiting_handover(database, device),
        model=deployments.offer_for(database, device),
        is_current=True,
    )


def _batch(database: Database, log: str, device: str, batch: sync.Batch) -> None:
    intake.merge(database, log, device, batch.changes)
    intake.store_receipt(database, batch.receipt)


def _withdrawals(
    database: Database, log: str, device: str, question: sync.AskWithdrawals
) -> sync.Withdrawals:
    erasures = events.ordered_erasures(database, log, device)
    return sync.Withdrawals(erasures, wearers.withdrawn_among(database, question.wearers))


def _offer(database: Database, log: str, device: str, offer: sync.Offer) -> list[str]:
    return uploads.wanted(database, log, offer.sizes)


def _model(database: Database, log: str, device: str, _: sync.Fetch) -> Response:
    content = deployments.content_for(database, device)
    return Response(content, media_type="application/octet-stream")


def _report(database: Database, log: str, device: str, report: sync.Report) -> None:
    devices.take_report(database, device, report)
    if report.model:
        deployments.note_outcome(database, device, *report.model)


_CALLS: dict[str, tuple[type, Callable[[Database, str, str, Any], object]]] = {
    "hello": (sync.Hello, _hello),
    "batch": (sync.Batch, _batch),
    "withdrawals": (sync.AskWithdrawals, _withdrawals),
    "offer": (sync.Offer, _offer),
    "chunk": (sync.Chunk, uploads.receive),
    "model": (sync.Fetch, _model),
    "report": (sync.Report, _report),
}


def sync_router(writer: Writer) -> APIRouter:
    router = APIRouter(prefix=sync.PREFIX)

    def join(body: bytes) -> str:
        message = msgspec.json.decode(body, type=sync.Join)
        with reading() as database:  # a stranger must not wait for the writer, or make it wait
            devices.require_invitation(database, message)
        with writer.transaction() as database:
            return devices.admit(database, message)

    def call(name: str, token: str, body: bytes) -> object:
        message_type, handle = _CALLS[name]
        message: Any = msgspec.json.decode(body, type=message_type)
        with writer.transaction() as database:
            log, device = devices.identify(database, token, message.caller)
            if isinstance(message, sync.Hello):  # before its new log is taken for the old wearer's
                wearers.complete_handover(database, log, device, message.wiped)
            devices.register_log(database, log, device)
            return handle(database, log, device, message)

    @router.post("/{name}")
    async def answer(name: str, request: Request) -> Response:
        try:
            if name == "join":
                result: object = await run_in_threadpool(
                    join, await _body(request, _MOST_JOIN_BYTES)
                )
            else:
                token = request.headers.get("authorization", "").removeprefix("Bearer ")
                await asyncio.to_thread(_require_token, token)
                if name not in (*_CALLS, "time"):
                    raise HTTPException(404, "no such call; upgrade egolog on the hub")
                body = await _body(request, sync.MOST_BYTES)
                result = (
                    time.time()
                    if name == "time"
                    else await run_in_threadpool(call, name, token, body)
                )
        except tuple(_STATUSES) as error:
            status = next(code for kind, code in _STATUSES.items() if isinstance(error, kind))
            raise HTTPException(status, str(error)[:300]) from None
        if isinstance(result, Response):
            return result
        return Response(msgspec.json.encode(result), media_type="application/json")

    return router


def _require_token(token: str) -> None:
    with reading() as database:
        devices.require_token(database, token)


async def _body(request: Request, most: int) -> bytes:
    """Read a body of at most `most` bytes. The server holds it to the length that it states."""
    length = request.headers.get("content-length", "")
    if not length.isdecimal() or "transfer-encoding" in request.headers:
        raise HTTPException(411, "a request must state its length")
    if int(length) > most:
        raise HTTPException(413, f"a request has at most {most} bytes")
    try:
        return await asyncio.wait_for(request.body(), _BODY_S)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "the request did not arrive in time") from None
