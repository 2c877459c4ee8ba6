from steergauge.cli import main

main()
