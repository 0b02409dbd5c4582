"""Agreement between people, the tasks that low consensus opens, and known-answer checks of raters."""
