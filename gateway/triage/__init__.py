"""This package reads, explains, repairs, replays and dismisses dead letters."""
