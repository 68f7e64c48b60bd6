"""What a sweep would do, were it started."""

from layersweep.tables import Inspection
from layersweep_engine.schema import Record


class Preview(Record):
    inspection: Inspection
    notes: list[str]
    architectures: list[str]
    cost: float
    """Rough seconds on one core."""
