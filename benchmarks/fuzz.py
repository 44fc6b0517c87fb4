"""Runs each property test on fresh random input for a set time, and counts the inputs.

python -m benchmarks.fuzz [--seconds 120] [PYTEST ARGUMENTS...]
"""

import argparse
import inspect
import time

import pytest


class Fuzzer:
    """A pytest plugin that repeats each property test until its time is up."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self.inputs: dict[str, int] = {}

    def pytest_collection_modifyitems(self, items: list[pytest.Function]) -> None:
        items[:] = [item for item in items if hasattr(item.function, "hypothesis")]

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> None:
        test, name = pyfuncitem.function, pyfuncitem.nodeid
        body = test.hypothesis.inner_test
        self.inputs[name] = 0

        def counted(*arguments: object, **options: object) -> None:
            self.inputs[name] += 1
            body(*arguments, **options)

        test.hypothesis.inner_test = counted
        fixtures = {key: pyfuncitem.funcargs[key] for key in inspect.signature(test).parameters}
        end = time.monotonic() + self._seconds
        while time.monotonic() < end:
            test(**fixtures)
        test.hypothesis.inner_test = body


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=120, help="for each test")
    options, rest = parser.parse_known_args()
    fuzzer = Fuzzer(options.seconds)
    code = pytest.main(["-q", "--hypothesis-profile=fuzz", *rest], plugins=[fuzzer])
    for name, count in fuzzer.inputs.items():
        print(f"{count:>9,}  {name}")
    print(f"{sum(fuzzer.inputs.values()):>9,}  inputs to {len(fuzzer.inputs)} tests")
    raise SystemExit(code)


if __name__ == "__main__":
    main()
