from weighpoint.cli import main

main()
