"""What a trial is: its settings, the recipes that choose them, its fits and their scores."""
