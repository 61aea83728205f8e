from raebyesctl import main

main()
