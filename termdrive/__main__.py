from termdrive.cli import main

main()
