from bdog_graph.cli import main

main()
