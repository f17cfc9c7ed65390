"""Run one baseline from files to score, so that the ranking benchmark can time its process."""

import json
import sys
from dataclasses import astuple
from pathlib import Path

from workbench.files.reading.options import ReadOptions
from workbench.places.model.preprocessing import preprocess
from workbench.places.reading.files import read_answers, read_checkins
from workbench.places.scoring import score_baseline


def main(name: str, train: str, test: str, answers: str) -> None:
    options = ReadOptions()
    known = read_checkins(Path(train), options, [], with_venues=True)
    test_rows = read_checkins(Path(test), options, [], with_venues=False)
    truth = read_answers(Path(answers), options).reindex(test_rows.checkin_id)
    preprocessor, fixes, venue = preprocess(known)
    score = score_baseline(
        name, fixes, venue, preprocessor.to_fixes(test_rows), preprocessor.venue_numbers(truth)
    )
    print(json.dumps(astuple(score)))


if __name__ == "__main__":
    main(*sys.argv[1:])
