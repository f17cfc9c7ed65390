"""The app. Nothing outside this package imports Streamlit or folium."""
