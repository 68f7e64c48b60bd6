"""`python -m layersweep` is the `layersweep` command."""

from layersweep.cli import main

main()
