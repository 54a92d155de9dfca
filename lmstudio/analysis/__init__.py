"""Questions put to models through their common interface."""
