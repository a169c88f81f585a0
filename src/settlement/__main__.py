from settlement.entrypoints.cli.main import main

main()
