"""Whether pins improve when check-ins that were flagged as a neighbour's count for less."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from workbench import Workspace
from workbench.demo.city import helsinki
from workbench.demo.simulator import simulate_checkins, with_current_pins
from workbench.evaluation.comparison import Comparison
from workbench.places import flag_credits, judge_credits
from workbench.runs.run import Run

COPIES = 2


def train_on(folder: Path, tables: dict[str, pd.DataFrame]) -> Run:
    folder.mkdir()
    workspace = Workspace(folder / "workspace")
    for kind, table in tables.items():
        table.to_parquet(folder / f"{kind}.parquet", index=False)
        workspace.import_files(kind, folder / f"{kind}.parquet")
    workspace.train(folds=3, trees=10)  # the forests are not in question
    return workspace.run()


def main() -> None:
    print("The check-ins are simulated. A weight is the chance that a flagged check-in is kept.")
    cities = [helsinki().copy(n) for n in range(COPIES)]
    for share in (0.03, 0.15):
        drawn = [
            simulate_checkins(city, 300 + n, miscredited=share) for n, city in enumerate(cities)
        ]
        checkins = pd.concat(drawn, ignore_index=True)
        tables = {"venues": pd.concat(map(with_current_pins, cities, drawn))}
        tables |= {
            kind: pd.concat(getattr(c, kind) for c in cities)
            for kind in ("streets", "buildings", "labels")
        }
        is_flagged = flag_credits(judge_credits(checkins))
        is_wrong = checkins.venue_id != checkins.true_venue_id
        print(
            f"\n{share:.0%} miscredited: {is_flagged.mean():.1%} are flagged; of those "
            f"{is_wrong[is_flagged].mean():.0%} are miscredited, which is "
            f"{is_flagged[is_wrong].mean():.0%} of all that are."
        )
        luck = np.random.default_rng(0).random(len(checkins))
        with TemporaryDirectory() as scratch:
            runs = {
                weight: train_on(
                    Path(scratch, str(weight)),
                    {"checkins": checkins[~is_flagged | (luck < weight)], **tables},
                )
                for weight in (1, 0.5, 0)
            }
            for method in ("shipped", "median"):
                accurate = pd.DataFrame(
                    {f"weight {w}": run.held_out(method).accurate for w, run in runs.items()}
                )
                for weight in accurate.columns[1:]:
                    paired = Comparison.of(accurate[["weight 1", weight]], runs[1].labels.group)
                    usual = accurate["weight 1"].mean()
                    print(f"{method:8} {usual:.1%}, at {weight}: {paired.points()}")


if __name__ == "__main__":
    main()
