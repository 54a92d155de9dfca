"""One reader for each format. `catalogue` lists them, and `detection` chooses one."""
