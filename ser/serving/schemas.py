"""The options and answers of the server, and their OpenAPI description."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError, field_validator
from starlette.datastructures import ImmutableMultiDict

from ser.audio.decoding import MAX_RATE, MIN_RATE
from ser.errors import SerError, suggestion

LISTENING = """\
Label a recording with `POST /predict`, or live audio with the WebSocket `/listen?rate=N`.

`/listen` takes binary frames of 16-bit little-endian mono samples at `rate` Hz, and sends each \
`Segment` as a JSON text frame when it ends. Send the text frame `end` after the last samples: \
the last segments follow, and the server closes with code 1000. It also takes `classes`.

If the server has a token, send it as `Authorization: Bearer TOKEN`."""
MEANINGS = {
    "path": "The name that the file was sent with.",
    "label": "The most probable class, or `no speech`. Null from a model of ratings alone.",
    "probabilities": "A calibrated probability for each class.",
    "segments": "The timeline, if the recording is long or `timeline` is set.",
    "marks": "What to know before trusting the result, such as that audio was lost.",
    "unfamiliar": "Whether it is unlike the model's training audio.",
    "ratings": "A value for each of the model's scales.",
    "rating_intervals": "The low and the high end of each rating's 90% interval.",
    "duration": "The recording's length in seconds.",
    "speech": "Where its speech starts and ends, in seconds.",
    "summaries": "One for each channel, where they are labelled apart.",
    "start": "In seconds.",
    "end": "In seconds.",
    "channel": "Counted from 1, where channels are labelled apart.",
    "seconds": "How much speech it holds.",
    "shares": "The part of its speech that got each label.",
}
NEVER_SENT = ("error", "speaker")
"""An error becomes a refusal, and speakers come only with a user's own segments."""
REFUSALS = {
    400: "The form is malformed, or holds several files.",
    401: "The token is missing or wrong.",
    403: "The call comes from another web site, or under a foreign name with no token.",
    408: "The upload stalled.",
    413: "The upload is too large, or the recording too long or of too many channels.",
    415: "The request is not multipart/form-data.",
    422: "The file holds no usable audio, or an option is wrong.",
    503: "The queue is full. Try again after the seconds in `Retry-After`.",
}


@dataclass(frozen=True)
class Refusal:
    """The cause, and what to do about it."""

    detail: str


@dataclass(frozen=True)
class Health:
    """The model is loaded and warm. These many requests and streams are under way."""

    status: Literal["ok"]
    requests: int
    streams: int


class Options(BaseModel):
    classes: str | None = Field(None, description="Only these classes can occur: `anger,neutral`.")


class PredictOptions(Options):
    timeline: bool = Field(False, description="Give segments, however short the recording.")
    channels: Literal["auto", "split", "mix"] = Field(
        "auto", description="`auto` labels channels apart if they hold different speakers."
    )

    @field_validator("channels", mode="before")
    @classmethod
    def _in_any_case(cls, value: str) -> str:
        return value.lower()


class ListenOptions(Options):
    rate: int = Field(ge=MIN_RATE, le=MAX_RATE)


def options_of[Kind: Options](kind: type[Kind], *places: ImmutableMultiDict[str, Any]) -> Kind:
    """From a query and a form alike. An empty value is none, and `classes` may be repeated."""
    given: dict[str, dict[str, None]] = {}
    for name, value in (item for place in places for item in place.multi_items()):
        if not isinstance(value, str):
            continue
        if name not in kind.model_fields:
            raise SerError(f"There is no option {name!r}. {suggestion(name, kind.model_fields)}")
        if value.strip():
            given.setdefault(name, {})[value.strip()] = None
    try:
        return kind.model_validate({name: ",".join(values) for name, values in given.items()})
    except ValidationError as error:
        fault = error.errors()[0]
        raise SerError(f"The option {fault['loc'][0]} is wrong. {fault['msg']}.") from error


def refusals(*codes: int) -> dict[int | str, dict[str, Any]]:
    return {code: {"model": Refusal, "description": REFUSALS[code]} for code in codes}


def predict_form() -> dict[str, Any]:
    """FastAPI cannot see this form, as the server reads it itself to keep to its limits."""
    file = {"type": "string", "format": "binary", "description": "An audio or video file."}
    fields = {"file": file} | PredictOptions.model_json_schema()["properties"]
    schema = {"type": "object", "required": ["file"], "properties": fields}
    return {"required": True, "content": {"multipart/form-data": {"schema": schema}}}


def explain(openapi: dict[str, Any]) -> None:
    """Add the token, and the meanings of a prediction's fields."""
    components = openapi["components"]
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    openapi["security"] = [{"token": []}, {}]
    for title in ("Prediction", "Segment", "Summary"):
        schema = components["schemas"][title]
        schema["required"] = [name for name in schema["required"] if name not in NEVER_SENT]
        schema["properties"] = {
            name: field | {"description": MEANINGS.get(name, "")}
            for name, field in schema["properties"].items()
            if name not in NEVER_SENT
        }
