"""Where rows come from: the table-source protocol, the built-in sources and the catalog."""
