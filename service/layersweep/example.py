"""The bundled example table."""

from pathlib import Path

TARGET = "diagnosis"
CREDIT = (
    "Breast Cancer Wisconsin (Diagnostic), by W. Wolberg, O. Mangasarian, N. Street and "
    "W. Street, from the UCI Machine Learning Repository by way of scikit-learn. "
    "Licence: CC BY 4.0."
)


def example_path() -> Path:
    """A CSV of 569 breast tumours: 30 measurements of cell nuclei, and the `diagnosis`."""
    return Path(__file__).parent / "data" / "breast-cancer.csv"
