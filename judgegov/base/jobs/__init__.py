"""Long work that people follow, cancel and resume."""
