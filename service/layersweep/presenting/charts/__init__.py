"""Each chart, defined once as a Plotly figure, for the page, the report and the notebook."""
