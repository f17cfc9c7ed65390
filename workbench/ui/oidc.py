"""A login from an OpenID Connect provider: whom it vouches for, and whether it still holds.

Streamlit checks the provider's token once and then keeps its claims in a cookie for 30 days. Each
tab reads that cookie only when it connects, so expiry and logouts have to be checked here.
"""

import hashlib
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from workbench.errors import WorkbenchError
from workbench.settings import Access
from workbench.storage.store import Store, now


class LoginEndedError(WorkbenchError):
    """The person has to log in again."""


@dataclass(frozen=True)
class Login:
    claims: Mapping[str, Any]
    """Those of the provider's ID token."""

    def email(self, store: Store, access: Access) -> str:
        """The address that the provider has verified. Raises an error unless the login holds."""
        if time.time() >= float(self.claims.get("exp", 0)):
            raise LoginEndedError("Your login has expired. Log in again; your work is kept.")
        if store.fact(self._logout_fact):
            raise LoginEndedError("You have logged out. Log in again to go on.")
        if not self.claims.get("email"):
            raise WorkbenchError("The login provider gave no email address.")
        # Microsoft Entra ID has a claim of its own, and some providers send "true" as text.
        verified = self.claims.get(
            "email_verified", self.claims.get("xms_edov", access.assume_verified_emails)
        )
        if str(verified).lower() not in ("true", "1"):
            raise WorkbenchError(
                f"The login provider has not said that {self.claims['email']} is a verified "
                "email address, so it gets no role."
            )
        return str(self.claims["email"])

    def end(self, store: Store) -> None:
        """End the login in every tab that shares it, also after a restart of the server."""
        store.set_fact(self._logout_fact, now())

    @property
    def _logout_fact(self) -> str:
        # The nonce is new at every login, so logging in again within the same second works.
        identity = [self.claims.get(claim) for claim in ("iss", "sub", "iat", "nonce")]
        return f"logout {hashlib.sha256(json.dumps(identity).encode()).hexdigest()}"
