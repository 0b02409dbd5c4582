"""Find cases and read what happened to each: the case list, a case's page and the API's cases."""
