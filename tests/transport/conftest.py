import pytest

from faultd.transport.embedded import embedded_broker


@pytest.fixture(params=["mosquitto", "embedded"])
async def url(request):
    if request.param == "mosquitto":
        yield request.getfixturevalue("mosquitto").url
    else:
        async with embedded_broker() as embedded_url:
            yield embedded_url
