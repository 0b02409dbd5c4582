"""Find cases by the words in their text."""
