"""Runs the planted race in libracing.so beside some work of the runtime's own."""

import ctypes
import sys
import threading


def work(steps: int) -> None:
    names: dict[int, str] = {}
    for i in range(steps):
        names[i % 500] = str(i)


other = threading.Thread(target=work, args=(20000,))
other.start()
status: int = ctypes.CDLL("./libracing.so").race_main()
other.join()
sys.exit(status)
