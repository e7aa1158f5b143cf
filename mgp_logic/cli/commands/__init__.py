"""One module per subcommand, each with a click `command`. They import the library only when they run."""
