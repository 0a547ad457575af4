"""How contenders are found, timed and reported."""
