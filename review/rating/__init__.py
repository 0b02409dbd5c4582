"""Rate and adjudicate, in the browser and through the API."""
