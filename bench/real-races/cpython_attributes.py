"""Two threads fill in the attributes of one object while they read others.

CPython's gh-132869, in the free-threaded build. It was fixed in 3.13.4."""
import threading


class Settings:
    pass


settings = Settings()
names: list[str] = [f"opt{i}" for i in range(10)]
start = threading.Barrier(2)


def work() -> None:
    start.wait()
    for name in names:
        if getattr(settings, name, None) is None:
            setattr(settings, name, 99)


threads: list[threading.Thread] = [threading.Thread(target=work) for _ in range(2)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
assert all(getattr(settings, name) == 99 for name in names)
