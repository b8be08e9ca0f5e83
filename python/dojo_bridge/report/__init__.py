"""One self-contained HTML page about training runs. Each part of it is a `Section`."""
