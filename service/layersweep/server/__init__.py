"""The process behind `layersweep serve`: the API and the web page as one application."""
