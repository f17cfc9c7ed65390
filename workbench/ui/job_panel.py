"""Following a background job from a page."""

import streamlit as st

from workbench.ui import text
from workbench.ui.background_jobs import BackgroundJob


def show_job(job: BackgroundJob) -> bool:
    """Show a job's progress, or why it ended badly. Return whether it is running."""
    status = job.status()
    if status and status.is_active:
        _follow(job)
    elif status and status.state == "failed":
        st.error(text.escape(status.message))
    elif status and status.state == "cancelled":
        st.caption("Cancelled.")
    return bool(status and status.is_active)


@st.fragment(run_every=1)
def _follow(job: BackgroundJob) -> None:
    status = job.status()
    if status is None or not status.is_active:
        st.rerun()
    st.progress(status.done, status.message)
    if st.button("Cancel"):
        with text.showing_errors():
            job.cancel()
