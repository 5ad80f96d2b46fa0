"""A correct program. Its threads hand objects over through a queue, and give up the interpreter's lock."""
import queue
import sys
import threading
import zlib

items: queue.SimpleQueue[tuple[int, bytes]] = queue.SimpleQueue()
checked: list[bool] = []


def work(first: int) -> None:
    for key in range(first, first + 100):
        items.put((key, zlib.compress(b"%d" % key)))
        other, packed = items.get()
        checked.append(int(zlib.decompress(packed)) == other)


sys.setswitchinterval(1e-4)
threads: list[threading.Thread] = [threading.Thread(target=work, args=(100 * n,)) for n in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
assert checked == [True] * 300
