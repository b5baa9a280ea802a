from thinkworth.cli import main

main()
