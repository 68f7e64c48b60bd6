"""The sizes past which the service refuses a request."""

MAX_UPLOAD_BYTES = 4 * 2**30
MAX_JSON_BYTES = 32 * 2**20
MAX_KEY_CHARACTERS = 255
