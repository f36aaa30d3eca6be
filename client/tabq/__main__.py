from tabq.cli import main

main()
