from kgplatform.cli import main

main(prog_name="kgplatform")
