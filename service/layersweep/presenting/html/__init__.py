"""The report and the notebook display, and the parts of them that the web page shows too."""
