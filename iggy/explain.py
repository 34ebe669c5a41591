"""`python -m iggy.explain --model M [FILE] -o REPORT.html`"""

import sys

from iggy.cli.app import main

if __name__ == "__main__":
    main(["explain", *sys.argv[1:]])
