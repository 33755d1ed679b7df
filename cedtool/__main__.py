from cedtool.cli.app import main

main()
