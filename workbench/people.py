"""Who is acting, and what their role allows."""

import getpass
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from fnmatch import fnmatchcase

from workbench.errors import WorkbenchError
from workbench.settings import Access


class Role(IntEnum):
    """Each role may do all that the ones before it may."""

    ANNOTATOR = 1
    REVIEWER = 2
    ENGINEER = 3


@dataclass(frozen=True)
class Person:
    """Somebody who acts on a workspace. `role` is the one they had when they were admitted."""

    name: str
    role: Role = Role.ENGINEER
    look_up_role: Callable[[], Role] | None = field(default=None, compare=False, repr=False)
    """Gives their role as it is now, or raises an error if their login has ended."""

    def require(self, role: Role) -> None:
        """Raise an error unless the person has this role, or a higher one, at this moment.

        The app's callbacks and downloads run long after the page that made them was drawn.
        """
        present_role = self.look_up_role() if self.look_up_role else self.role
        if present_role < role:
            raise WorkbenchError(
                f"That takes the {role.name.lower()} role, and {self.name} has the "
                f"{present_role.name.lower()} role."
            )


def local_user() -> Person:
    """Whoever runs this process. They can write the workspace's files, so they have every role."""
    try:
        return Person(getpass.getuser())
    except (KeyError, OSError):  # a container's user may have no name
        return Person("local user")


def admit(name: str, access: Access) -> Person:
    """The person that a login vouches for, in the highest role whose patterns match them."""
    for role, patterns in (
        (Role.ENGINEER, access.engineers),
        (Role.REVIEWER, access.reviewers),
        (Role.ANNOTATOR, access.annotators),
    ):
        if any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns):
            return Person(name.lower(), role)
    raise WorkbenchError(
        f"{name} has no role in this workspace. An engineer can add one under [access] in "
        "settings.toml."
    )
