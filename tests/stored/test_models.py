"""Stored models open, and judge as they were calibrated to. Never edit these samples."""

import json
from pathlib import Path

import pytest

from faultd import load_model


@pytest.mark.parametrize(
    ("folder", "weights"), [("version-1", (1, 0)), ("model-version-2", (3, 0.3))]
)
def test_a_model_opens_whole(folder, weights):
    file = Path(__file__).with_name(folder) / "model.json"
    model = load_model(file)
    assert (model.repeat_weight, model.restless_weight) == weights
    assert json.loads(model.to_json()) == json.loads(file.read_text())
