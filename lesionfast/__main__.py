from lesionfast.cli import main

main()
