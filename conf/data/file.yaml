# Your own labelled table. Columns left at null are found by their usual names.
name: file
path: ???
text_column: null
label_column: null
