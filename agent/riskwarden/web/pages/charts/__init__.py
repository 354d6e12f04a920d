"""Charts, as geometry that `templates/chart.html` draws in SVG."""
