"""What to do next in a workspace, from an empty folder to a release and round again."""

from dataclasses import dataclass

from workbench.errors import WorkbenchError
from workbench.people import Role
from workbench.runs import registry
from workbench.runs.applying import AUDIT, cached_pins
from workbench.runs.model_in_use import ModelInUse
from workbench.runs.run import list_runs
from workbench.storage import holdings, imports, releases
from workbench.storage.holdings import current_revisions
from workbench.storage.releases import Release
from workbench.storage.store import Store
from workbench.workspace import Workspace

_NO_EVIDENCE = ("venues", "labels")


@dataclass(frozen=True)
class NextStep:
    action: str
    reason: str
    page: str
    """The title of the page on which it is done."""
    role: Role
    """The role that opens that page."""


IMPORT_VENUES = NextStep(
    "Import your venues",
    "Start with a file of venues and their pins, or with check-ins. Each row needs a venue id, "
    "a latitude and a longitude.",
    "Data",
    Role.ENGINEER,
)
IMPORT_EVIDENCE = NextStep(
    "Import something to check the pins against",
    "Any of these will do, and each helps: check-ins, streets, buildings, addresses, or another "
    "provider's pins.",
    "Data",
    Role.ENGINEER,
)
CHOOSE_RUN = NextStep(
    "Choose a run",
    "No model is in use. Promote one of the runs, or train again.",
    "Train",
    Role.ENGINEER,
)
RUN_AUDIT = NextStep(
    "Audit the pins",
    "See which pins are probably wrong, and where they belong. It needs no labels.",
    "Audit",
    Role.REVIEWER,
)
RELEASE = NextStep(
    "Release the better pins",
    "The audit is ready. A release freezes the pins as a file to download. You can check the "
    "moves on the Review page first.",
    "Release",
    Role.REVIEWER,
)
LABEL = NextStep(
    "Label venues",
    "A label is a venue's outline and its street block. Labels measure how good the pins are, "
    "and the model learns from the first one.",
    "Label",
    Role.ANNOTATOR,
)
TRAIN = NextStep(
    "Train on the labels",
    "There are labels that no run has learned from. Training also measures how good the pins are.",
    "Train",
    Role.ENGINEER,
)


def next_step(workspace: Workspace) -> NextStep:
    """The workspace's next step. An annotator's is to label, once there are venues."""
    store = workspace.store
    if not holdings.count_venues(store):
        return IMPORT_VENUES
    if workspace.person.role < Role.REVIEWER:
        return LABEL
    if not any(n for kind, n in imports.row_counts(store).items() if kind not in _NO_EVIDENCE):
        return IMPORT_EVIDENCE
    try:
        model = ModelInUse.of(store, workspace.settings.for_training())
    except WorkbenchError:
        return CHOOSE_RUN
    latest = releases.latest(store)
    if latest and latest.run == model.name and not _has_new_data(store, latest):
        can_train = workspace.person.role >= TRAIN.role
        return TRAIN if can_train and _has_new_labels(store) else LABEL
    return RELEASE if cached_pins(store, model, AUDIT) else RUN_AUDIT


def _has_new_data(store: Store, release: Release) -> bool:
    log = imports.whole_log(store)
    is_added = (log.id > release.last_import) & log.taken_back_at.isna()
    is_removed = (log.id <= release.last_import) & (log.taken_back_at.fillna("") > release.at)
    return bool(((is_added | is_removed) & (log.kind != "labels")).any())


def _has_new_labels(store: Store) -> bool:
    labels, runs = current_revisions(store), list_runs(store)
    learned = runs[-1].record.labels_fingerprint if runs else None
    return len(labels) > 0 and registry.labels_fingerprint(labels) != learned
