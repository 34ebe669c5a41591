# Some features hardly vary in the small sample.
least_spread: 0.1
