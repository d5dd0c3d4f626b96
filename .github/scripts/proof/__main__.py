from proof.main import main

main()
