"""`python -m pipeline`, which is how schedulers and agents start the program."""

from pipeline.interfaces.entry import main

main()
