from banditctl.cli.main import main

main()
