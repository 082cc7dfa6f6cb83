from streamsan._command import main

main()
