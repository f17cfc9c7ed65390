"""Following a background job from a page."""

import streamlit as st

from workbench.ui import text
from workbench.ui.background_jobs import BackgroundJob


def show_job(job: BackgroundJob) -> bool:
    """Show a job's progress, or why it ended badly. Return whether it is running."""
    status, key = job.status(), f"is_following_{job.step}"
    was_following = st.session_state.pop(key, False)
    if status is None or status.state == "finished":
        return False
    if status.is_active:
        st.session_state[key] = True
        _follow(job)
        return True

    when = text.when(job.last_reported_at())
    if status.state == "cancelled":
        if was_following:
            st.caption("Cancelled.")
    elif not was_following and job.is_outdated():
        with st.expander(f"An earlier attempt failed at {when}. The workspace has changed since."):
            st.text(status.message)
    else:
        st.error(text.escape(f"The attempt at {when} failed. {status.message}"))
    return False


@st.fragment(run_every=0.25)
def _follow(job: BackgroundJob) -> None:
    status = job.status()
    if status is None or not status.is_active:
        st.rerun()
    st.progress(status.done, status.message)
    if st.button("Cancel"):
        with text.showing_errors():
            job.cancel()
