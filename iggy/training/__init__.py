"""Lightning modules and datamodules, and the loop over folds."""
