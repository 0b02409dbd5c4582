"""The project: settings, routes, the command line, and `base`, which everything else stands on."""
