"""Run one baseline from files to score, so that the ranking benchmark can time its process."""

import json
import sys
from dataclasses import astuple
from pathlib import Path

from workbench.data.reading.options import ReadOptions
from workbench.places.layout import lay_out
from workbench.places.reading import read_answers, read_checkins
from workbench.places.scoring import score_baseline


def main(name: str, train: str, test: str, answers: str) -> None:
    options = ReadOptions()
    known = read_checkins(Path(train), options, [], credited=True)
    asked = read_checkins(Path(test), options, [], credited=False)
    truth = read_answers(Path(answers), options).reindex(asked.checkin_id)
    layout, fixes, venue = lay_out(known)
    score = score_baseline(name, fixes, venue, layout.fixes(asked), layout.numbers_of(truth))
    print(json.dumps(astuple(score)))


if __name__ == "__main__":
    main(*sys.argv[1:])
