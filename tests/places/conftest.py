import pytest

from tests.places import market
from workbench.places import PlaceModel


@pytest.fixture(scope="session")
def earlier():
    return market.split(market.checkins())[0]


@pytest.fixture(scope="session")
def later():
    return market.split(market.checkins())[1]


@pytest.fixture(scope="session")
def model(earlier):
    return PlaceModel.fit(earlier)
