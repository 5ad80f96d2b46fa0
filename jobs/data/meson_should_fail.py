"""Prints the name and suites of each test of a Meson build that is expected to fail, as JSON.

Meson's introspection leaves that out, so it is read from the file that `meson test` reads. This is
for `meson runpython -c`, which can load the classes in that file. There a function would not see
the imports, so it has none.
"""

import json
import pickle
import sys

failures: list[list[object]] = []
with open(f"{sys.argv[-1]}/meson-private/meson_test_setup.dat", "rb") as file:
    for test in pickle.load(file):
        if getattr(test, "should_fail", False) or getattr(test, "expected_fail", False):
            failures.append([test.name, test.suite])
print(json.dumps(failures))
