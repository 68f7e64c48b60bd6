"""The pages as the service answers for them. Every import of FastAPI is in here."""
