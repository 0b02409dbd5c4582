"""Settings, wiring, the command line, and what everything else stands on."""
