"""The `lesionfast` program: the command, in a process of its own."""

import signal


def main() -> None:
    """Run the command with the process's arguments."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # While it loads, there is nothing to tidy.
    from lesionfast import cli
    from lesionfast.core.interrupts import run_interruptibly

    run_interruptibly(cli.main)


if __name__ == "__main__":
    main()
