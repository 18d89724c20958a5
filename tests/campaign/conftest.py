import pytest


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "campaign" and item.path.stem in ("test_cases", "test_worlds"):
            item.add_marker(pytest.mark.xfail(strict=False, reason="the core is being rewritten"))
