"""A file for each command. Only this package prints, exits or reads the environment."""
