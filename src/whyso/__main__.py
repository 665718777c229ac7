from whyso.cli import main

main()
