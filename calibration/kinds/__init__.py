"""From a kind of failure to a calibrated judge for it. The pages of notes and kinds are here too."""
