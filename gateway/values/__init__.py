"""Single values: converting, comparing, matching and quoting them."""
