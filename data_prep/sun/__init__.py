"""From a date to samples: NOAA's regions, cut out of the public archives' images of the full disk."""
