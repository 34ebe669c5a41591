from iggy.cli.app import main

main()
