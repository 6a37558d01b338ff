"""One module for each kind of run: what its result says, as an outline."""
