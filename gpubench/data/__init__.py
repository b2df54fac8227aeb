"""Files and arrays to one checked `Dataset`."""
