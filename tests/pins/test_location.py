import numpy as np
import pandas as pd
import pytest
import shapely

from workbench import geo
from workbench.checkins import CheckIns
from workbench.pins.location import (
    Evidence,
    LocationModel,
    Surroundings,
    explain,
    fit,
    locate,
    make_examples,
    measure,
)
from workbench.pins.location.address_text import readings, street_key

HERE = geo.Frame(48.0, 11.0)
BUILT_IN = LocationModel()


def degrees(xy, frame=HERE):
    lat, lon = geo.to_degrees(np.array(xy, float).reshape(-1, 2), frame.lat, frame.lon)
    return {"lat": lat, "lon": lon}


def metres(pins, frame=HERE):
    return geo.to_metres(pins.lat.to_numpy(), pins.lon.to_numpy(), frame.lat, frame.lon)


def fixes(centre, count, *, users=None, accuracy_m=10.0, spread_m=5.0, seed=0, frame=HERE):
    xy = np.random.default_rng(seed).normal(centre, spread_m, (count, 2))
    user = np.resize(np.arange(1, count + 1) if users is None else users, count)
    return pd.DataFrame(degrees(xy, frame)).assign(accuracy_m=accuracy_m, time_s=np.nan, user=user)


def checkins(*venues):
    rows = pd.concat(venues)
    offsets = np.cumsum([0, *map(len, venues)])
    return CheckIns(offsets, *(rows[name].to_numpy(copy=True) for name in rows))


def town(frame=HERE):
    """A street along y = 0, with a row of houses on each side."""
    street = frame.to_degrees(shapely.LineString([(-500, 0), (9000, 0)]))
    houses = [shapely.box(x, y, x + 20, y + 20) for x in range(-100, 100, 20) for y in (8, -28)]
    return Surroundings(
        pd.DataFrame({"geometry": [street], "name": ["Hauptstraße"]}),
        pd.DataFrame({"geometry": frame.to_degrees(np.array(houses))}),
    )


def pinned(xy, *rows, **columns):
    return Evidence(
        pd.DataFrame(degrees(xy) | columns), checkins(pd.concat(rows)) if rows else None
    )


NULL_ISLAND = fixes((0, 0), 30, frame=geo.Frame(0.003, 0.003))


@pytest.mark.parametrize("surroundings", [None, town()])
@pytest.mark.parametrize(
    "misleading",
    [
        fixes((0, 1200), 12, accuracy_m=2500.0, spread_m=0),
        fixes((0, 1200), 12, accuracy_m=np.nan, spread_m=0),
        NULL_ISLAND,
        fixes((0, 900), 30, users=[1, 2, 0]),
        fixes((0, 3e6), 6),
    ],
)
def test_a_pin_does_not_follow_masts_homes_or_a_distant_handful(misleading, surroundings):
    pins = locate(BUILT_IN, pinned((0, 18), misleading), surroundings)
    assert not pins.moves.item()


@pytest.mark.parametrize("surroundings", [None, town()])
@pytest.mark.parametrize("pin", [(4000, 18), (np.nan, np.nan)])
def test_many_users_move_a_pin_a_long_way(pin, surroundings):
    pins = locate(BUILT_IN, pinned(pin, fixes((0, 18), 40), NULL_ISLAND[:1]), surroundings)
    assert pins.moves.item()
    assert np.hypot(*(metres(pins)[0] - (0, 18))) < 6
    assert pins.before_confidence.item() < 0.05 < 0.8 < pins.confidence.item()


def test_averages_of_the_checkins_and_copied_pins_are_no_witnesses():
    rows = fixes((0, 18), 4)
    average = pd.DataFrame({"lat": [rows.lat.mean()], "lon": [rows.lon.mean()]})
    alone = locate(BUILT_IN, Evidence(pd.DataFrame(index=[0]), checkins(rows)))
    pd.testing.assert_frame_equal(locate(BUILT_IN, Evidence(average, checkins(rows))), alone)

    copies = pd.DataFrame(degrees([(0, 900)] * 3)).assign(venue_id=0, provider=["a", "b", "c"])
    evidence = Evidence(pd.DataFrame(degrees((0, 18))), provider_pins=copies)
    assert not locate(BUILT_IN, evidence).moves.item()


@pytest.mark.parametrize(
    ("line", "street", "numbers"),
    [
        ("49 W 27TH ST", "West 27th Street", (49, 49)),
        ("466 10 AVENUE", "Tenth Ave.", (466, 466)),
        ("Suite 4, 12-16 St. John's Rd, Leeds", "Saint Johns Road", (12, 16)),
        ("71 Nassau St New York NY 10038", "Nassau Street", (71, 71)),
        ("37-02 Main St", "Main Street", (3702, 3702)),
        ("Hauptstr. 5a, 80331 München", "Hauptstraße", (5, 5)),
        ("Straße des 17. Juni 100", "Strasse des 17. Juni", (100, 100)),
        ("12 bis, bd de l'Hopital", "Boulevard de l'Hôpital", (12, 12)),
        ("Yrjonkatu 21 B 4", "Yrjönkatu", (21, 21)),
        ("Av. Paulista, 1578", "Avenida Paulista", (1578, 1578)),
    ],
)
def test_addresses_are_read_as_people_write_them(line, street, numbers):
    assert (street_key(street), *numbers) in readings(line)


@pytest.mark.parametrize(("address", "x"), [("Hauptstr. 3", -10), ("5 Hauptstrasse", 10)])
def test_an_address_or_the_numbers_beside_it_take_a_pin_across_the_street(address, x):
    points = pd.DataFrame(degrees([(-10, 15), (30, 15), (10, -15)]))
    points = points.assign(housenumber=["3", "7", "4"], street="Hauptstraße")
    evidence = Evidence(pinned((0, -2), address=address).venues, addresses=points)
    why = explain(BUILT_IN, evidence, town())
    ((east, north),) = metres(locate(BUILT_IN, evidence, town()))
    assert why.pin.moves
    assert north > 8
    assert abs(east - x) < 10
    assert why.support["address"] > 1 > 0 > why.support["pin"]
    assert "the address" in why.sentences[1].partition("despite")[0]
    assert why.blocks.chance.sum() == pytest.approx(why.heat.chance.sum())
    assert why.blocks.chance.iloc[0] == pytest.approx(why.pin.confidence, abs=0.05)


def reflected(count, category="bike station"):
    """Venues on either kerb, whose fixes all land across the street."""
    spots = [(100.0 * n, 7.0 * (-1) ** n) for n in range(count)]
    rows = [fixes((x, -y / 2), 40, seed=n) for n, (x, y) in enumerate(spots)]
    shapes = {
        "venue": [shapely.Point(spot).buffer(3) for spot in spots],
        "block": [shapely.box(x - 50, 0, x + 50, 10 * y) for x, y in spots],
    }
    labels = pd.DataFrame({role: HERE.to_degrees(np.array(own)) for role, own in shapes.items()})
    venues = pd.DataFrame({"category": [category] * count})
    return Evidence(venues, checkins(*rows)), labels, np.array(spots)


def test_labels_teach_what_the_built_in_weights_get_wrong_but_only_for_like_venues():
    evidence, labels, spots = reflected(60)
    streets = Surroundings(town().streets)
    examples = make_examples(measure(evidence, streets), labels)
    model = fit(examples.take(np.arange(40)))

    def on_right_side(model):
        return (metres(locate(model, evidence, streets))[40:, 1] * spots[40:, 1] > 0).mean()

    assert on_right_side(BUILT_IN) < 0.2 < 0.8 < on_right_side(model)
    assert LocationModel.model_validate_json(model.model_dump_json()) == model
    assert fit(examples.take(np.arange(0))) == BUILT_IN

    cafes, _, _ = reflected(3, "cafe")
    away = locate(model, cafes, streets)
    assert set(away.unlike) == {"kind of venue"}
    assert away.lat.equals(locate(BUILT_IN, cafes, streets).lat)


def test_a_pin_does_not_depend_on_the_batch():
    rows = [fixes((10 * n, 9), count, seed=n) for n, count in enumerate([0, 1, 5, 900])]
    venues = pd.DataFrame(degrees([(0, 3), (np.nan, np.nan), (25, -9), (30, 0)]))
    providers = pd.DataFrame(degrees((20, 12))).assign(venue_id=2, provider="a")
    together = locate(BUILT_IN, Evidence(venues, checkins(*rows), providers), town())
    alone = [
        locate(BUILT_IN, Evidence(venues[n : n + 1], checkins(own), providers), lambda _: town())
        for n, own in enumerate(rows)
    ]
    pd.testing.assert_frame_equal(pd.concat(alone), together, check_exact=True)


def test_the_map_counts_across_the_antimeridian():
    def pin(frame):
        evidence = Evidence(pd.DataFrame(index=[0]), checkins(fixes((2, 4), 3, frame=frame)))
        return metres(locate(BUILT_IN, evidence, town(frame)), frame)

    assert pin(geo.Frame(48.0, 180.0)) == pytest.approx(pin(HERE), abs=0.01)


def test_no_evidence_gives_no_pin():
    nothing = Evidence(pd.DataFrame(index=["a"]))
    pins = locate(BUILT_IN, nothing, town())
    assert pins.lat.isna().item()
    assert not pins.moves.item()
    assert explain(BUILT_IN, nothing).heat.empty
    assert locate(BUILT_IN, Evidence(pd.DataFrame()), town()).empty
    labels = pd.DataFrame({"venue": [shapely.Point(11, 48)], "block": [None]}, ["a"])
    assert fit(make_examples(measure(nothing, town()), labels)) == BUILT_IN
