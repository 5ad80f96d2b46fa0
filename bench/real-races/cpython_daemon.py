"""A script with daemon threads that simply ends. CPython's gh-108987."""
import _thread
import os
import threading
import time


def heartbeat() -> None:
    while True:
        time.sleep(0.001)


def watcher() -> None:
    while True:
        with open(os.__file__, "rb") as file:
            file.read(200)
        time.sleep(0.001)


for function in heartbeat, watcher:
    threading.Thread(target=function, daemon=True).start()
sum(range(20000))
_thread.start_new_thread(os.stat, ("/",))
