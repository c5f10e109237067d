"""The host's process. Its stdin is a socket to the front end that started it."""

import gc
import os
import signal

if __name__ == "__main__":
    # As nobody's child, it is not ended with the terminal's processes, and leaves no zombie.
    if os.fork():
        os._exit(0)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    gc.disable()
    from oceancode.host.serving.process import main

    gc.freeze()
    gc.enable()
    gc.set_threshold(10_000)
    main()
