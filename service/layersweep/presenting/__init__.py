"""What the terminal, the page, the report and the notebook share: words, charts and tables."""
