"""The page, and the few requests that it makes."""

from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from robotrial.console.web.answers import Answer, Doubtful, Draft, Stale, Stop
from robotrial.console.web.board import Board
from robotrial.core.errors import InputError, StoreError
from robotrial.store.attempts.attempt import IMAGES
from robotrial.store.run import ATTEMPTS, PRACTICE, REPORT

_LINKED = (REPORT, ATTEMPTS, PRACTICE, IMAGES)
# The report is one page that holds its own style and script.
_OF_THE_REPORT = {
    "Content-Security-Policy": (
        "default-src 'self' 'unsafe-inline' data:; connect-src 'none'; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'"
    )
}


def routes(board: Board) -> FastAPI:
    app = FastAPI(openapi_url=None)

    @app.get("/state")
    async def state() -> Response:
        return JSONResponse(board.state())

    @app.post("/answer")
    async def answer(answer: Answer) -> Response:
        try:
            board.answer(answer)
        except Stale as error:
            return JSONResponse({"problem": str(error)}, 409)
        except Doubtful as error:
            return JSONResponse({"doubt": str(error)}, 422)
        except InputError as error:
            return JSONResponse({"problem": str(error)}, 422)
        return JSONResponse({})

    @app.post("/draft/{screen_id}")
    def draft(screen_id: str, draft: Draft) -> Response:
        try:
            board.keep(screen_id, draft)
        except (Stale, StoreError):
            return Response(status_code=409)
        return JSONResponse({})

    @app.post("/stop")
    async def stop(stop: Stop) -> Response:
        board.stop(stop.retake)
        return JSONResponse({})

    @app.post("/moving/{screen_id}")
    async def moving(screen_id: str) -> Response:
        board.see_motion(screen_id)
        return JSONResponse({})

    # Not async: it runs on a worker thread, so a stop never waits behind an encoding.
    @app.get("/live")
    def live() -> Response:
        jpeg = board.live.jpeg()
        return Response(jpeg, media_type="image/jpeg") if jpeg else Response(status_code=204)

    @app.get("/file/{screen_id}")
    async def file(screen_id: str) -> Response:
        path = board.file(screen_id)
        return FileResponse(path) if path and path.is_file() else Response(status_code=404)

    @app.get("/run/{name:path}")
    def report(name: str) -> Response:
        """The report, and the files of the rollouts that it links to."""
        if (page := board.report) is None:
            return Response(status_code=404)
        run, parts = page.parents[1], name.split("/")
        path = run.joinpath(*parts)
        hidden = any(part.startswith(".") for part in parts)
        if parts[0] not in _LINKED or hidden or not path.is_file():
            return Response(status_code=404)
        board.report_opened = True
        return FileResponse(path, headers=_OF_THE_REPORT)

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app
