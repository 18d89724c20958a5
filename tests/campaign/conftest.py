import pytest

AWAITING_THE_CORE = (
    "campaign/test_cases",
    "campaign/test_worlds",
    "lab/test_untidy",
    "lab/test_imported",
)


def pytest_collection_modifyitems(items):
    for item in items:
        if f"{item.path.parent.name}/{item.path.stem}" in AWAITING_THE_CORE:
            item.add_marker(pytest.mark.xfail(strict=False, reason="the core is being rewritten"))
