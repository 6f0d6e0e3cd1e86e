"""One table of the monitor's speed, through the paths that users take."""
