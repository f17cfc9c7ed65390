"""The steps of the loop, for Python, the command line and the app alike.

Each module here has the steps of one stage, and builds on the stages whose steps it calls.
A step imports its code when it is called, so that a command loads only the libraries that it needs.
"""

from workbench.display import as_html
from workbench.errors import WorkbenchError
from workbench.workspace.importing import ImportSteps
from workbench.workspace.releasing import ReleaseSteps


class Workspace(ReleaseSteps, ImportSteps):
    """One folder of data, labels, runs and releases. The first import creates it.

    A mistake of the caller's raises `WorkbenchError`. Wherever a method takes `run`, it is a run's
    number. `progress` is called with the share of the work that is done and a few words on it.

    Parameters
    ----------
    path
        The workspace's folder.
    person
        Whose name changes are recorded under, and whose role must allow them. By default it is
        whoever runs the process, with every role.

    Examples
    --------
    >>> from workbench import Workspace
    >>> workspace = Workspace("workspace")
    """

    def __repr__(self) -> str:
        return f"Workspace({str(self.path)!r})"

    def _repr_html_(self) -> str:
        try:
            counts = {what.capitalize(): f"{n:,}" for what, n in self.holdings().items()}
        except WorkbenchError as error:
            return as_html(f"Workspace {self.path}", remarks=[str(error)])
        return as_html(f"Workspace {self.path}", {"": counts}, self.data_caveats())
