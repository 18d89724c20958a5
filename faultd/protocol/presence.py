"""An agent's word on whether it is running."""

import json
from typing import Literal

import pydantic

AgentState = Literal["online", "offline", "lost"]


class _Presence(pydantic.BaseModel):
    state: AgentState


def read_presence(payload: bytes) -> AgentState | None:
    """None for anything else, such as the empty message that clears a retained one."""
    try:
        return _Presence.model_validate_json(payload).state
    except pydantic.ValidationError:
        return None


def write_presence(state: AgentState) -> bytes:
    return json.dumps({"state": state}).encode()
