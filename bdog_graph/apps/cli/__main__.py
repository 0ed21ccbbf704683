from bdog_graph.apps.cli import main

main()
