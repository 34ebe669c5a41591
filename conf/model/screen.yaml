# A linear model on hashed words and runs of characters, distilled from `best` by way of `sieve`,
# which scores many more titles for it.
defaults: [sieve, _self_]

name: screen
bits: 21  # 2**bits weights
penalty: 1.0
