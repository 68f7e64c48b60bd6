"""The web page: its routes, its forms, and the templates that the report does not share."""
