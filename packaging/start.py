"""Where the standalone program starts. Its worker processes start here too."""

import multiprocessing

if __name__ == "__main__":
    multiprocessing.freeze_support()
    from echoapp.cli.main import main

    main()
