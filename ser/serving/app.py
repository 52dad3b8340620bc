"""The server's routes."""

from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response, WebSocket
from starlette.exceptions import HTTPException
from starlette.routing import Route

from ser.compute.parallel import worker_count
from ser.errors import SerError
from ser.prediction.model import Model
from ser.prediction.results import Prediction
from ser.serving import schemas
from ser.serving.access import PAGE_FILES, Access
from ser.serving.admission import Places
from ser.serving.cores import Cores, Job
from ser.serving.description import Description, describe
from ser.serving.guard import Guard, refusal
from ser.serving.recordings import Recordings
from ser.serving.schemas import Health, ListenOptions, PredictOptions, options_of, refusals
from ser.serving.settings import Limits
from ser.serving.streams import Stream
from ser.serving.uploads import Uploads

PAGE = Path(__file__).parent / "page"
# Python would ask Windows's registry, which may call a script plain text.
MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}


def make_app(model: Model, limits: Limits, token: str | None) -> FastAPI:
    # FastAPI's own pages for the docs load their scripts from other sites.
    app = FastAPI(
        title="ser",
        version=version("ser"),
        description=schemas.LISTENING,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers={SerError: refusal, HTTPException: refusal},
    )
    app.add_middleware(Guard, access=Access(token))
    cores, description = Cores(worker_count()), describe(model, limits)
    uploads, recordings = Uploads(limits), Recordings(model, cores, limits)
    streams = Places(limits.streams, "streams")
    recordings.warm_up()

    @app.post(
        "/predict",
        response_model=Prediction,
        response_description="What `ser predict --format json` gives for the file.",
        responses=refusals(*schemas.REFUSALS),
        openapi_extra={"requestBody": schemas.predict_form()},
    )
    async def predict(request: Request) -> Response:
        """Label one recording. Options may stand in the form or in the query."""
        async with uploads.received(request) as (upload, form):
            options = options_of(PredictOptions, request.query_params, form)
            model.limited_to(options.classes)  # So that a wrong name does not wait in the queue.
            return await recordings.answer(request, upload, options.model_dump(exclude_unset=True))

    @app.websocket("/listen")
    async def listen(socket: WebSocket) -> None:
        options = options_of(ListenOptions, socket.query_params)
        with streams.one():
            live = model.live(options.rate, classes=options.classes)
            await Stream(socket, live, Job(cores), options.rate, limits.idle_seconds).run()

    @app.get("/health")
    async def health() -> Health:
        """Whether the server is ready, and how busy it is. It needs no token."""
        return Health("ok", uploads.places.taken, streams.taken)

    @app.get("/model", responses=refusals(401, 403))
    async def about_the_model() -> Description:
        """The model's classes, ratings, marks, licences and limits, and the server's limits."""
        return description

    _add_page(app)
    schemas.explain(app.openapi())
    return app


def _add_page(app: FastAPI) -> None:
    files = {f"{PAGE_FILES}{file.name}": file for file in PAGE.iterdir()}
    files |= {"/": PAGE / "index.html", "/docs": PAGE / "docs.html"}
    for path, file in files.items():
        if media_type := MEDIA_TYPES.get(file.suffix):
            response = Response(file.read_bytes(), media_type=media_type)
            app.routes.append(Route(path, response, methods=["GET"]))
