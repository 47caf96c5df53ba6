"""From a date to a forecast for every region on the Sun, at the Sun's own event rate."""
