"""Finding an audit's pins by their problem."""

from tests import catalogue, town
from workbench.review import auditing


def test_a_label_settles_a_pin_and_keeps_the_cause_of_a_wrong_one(workspace):
    ids = ["v00", "v01", "v02"]
    town.add(workspace, "venues", catalogue.venues().query("venue_id in @ids"))
    for venue_id in [*ids, "v03"]:
        town.add(workspace, "checkins", catalogue.visits(venue_id, catalogue.centre(venue_id)))
    town.add(workspace, "labels", town.labels(["v00", "v01"]))
    audit = workspace.audit().set_index("venue_id")

    assert audit.chance_wrong[["v00", "v01"]].tolist() == [0, 1]
    assert auditing.tally_problems(audit.problem).to_dict() == {
        "far from its check-ins": 2,
        "its label says that it is wrong": 1,
        "has no pin": 1,
    }
    assert list(auditing.with_problem(audit, "far from its check-ins").index) == ["v01", "v02"]
    assert list(auditing.with_problem(audit, None).index) == ["v01", "v02", "v00"]
    assert "without a pin: 1, with a first pin to suggest for 1" in auditing.summarise([audit])
