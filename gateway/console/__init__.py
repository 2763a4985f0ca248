"""The console is a read-only web page for streams, their contracts and their dead letters."""
