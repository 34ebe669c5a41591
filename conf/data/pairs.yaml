# Your own answers, in any layout that `iggy prefer` reads.
defaults: [humour, _self_]

name: pairs
path: ???
items_path: null  # a table of ids and texts
text_column: null
final_fit: true
