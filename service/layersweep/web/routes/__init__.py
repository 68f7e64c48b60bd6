"""The pages as the service answers for them."""
