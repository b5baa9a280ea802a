"""Charts, described once in Vega-Lite for the page, for notebooks and for files."""
