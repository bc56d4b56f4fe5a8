from .cli import main

main(prog_name="transcript-doctor")
