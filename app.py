"""`streamlit run app.py` starts the same app as `workbench serve`."""

from workbench.ui.app import main

main()
