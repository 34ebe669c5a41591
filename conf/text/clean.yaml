# Blind to case, accents, curly quotes, extra spaces and a closing full stop.
name: clean
